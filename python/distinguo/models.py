"""Reading models."""

import json
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from . import _native
from ._values import as_flag
from .errors import UsageError

FilePath: TypeAlias = str | os.PathLike[str]


class Model:
    """A machine or a system; for `check`, also a program, a Petri net or Horn clauses."""

    def __init__(self, subject: _native.Subject) -> None:
        self._subject = subject

    @property
    def name(self) -> str | None:
        """That of a machine or a system."""
        return self._subject.name()

    def svg(self) -> str:
        return self._subject.svg()

    def _repr_svg_(self) -> str | None:
        return None if self.name is None else self.svg()

    def __repr__(self) -> str:
        return f"<distinguo.Model {self.name or ''}>"


class Automaton(Protocol):
    """One of AALpy's Mealy machines, Moore machines, DFAs or ONFSMs."""

    initial_state: Any
    states: list[Any]


ModelLike: TypeAlias = Model | Automaton | FilePath


def load(
    reference: FilePath,
    *more: FilePath,
    set: Mapping[str, object] | None = None,
    start: str | Sequence[str] = (),
) -> Model:
    """Reads `FILE` or `FILE:Name` in any format, or several GraphWalker files as one model.

    `set` fixes params and overrides constants. `start` names the initial state of an imported model.
    """
    references = [os.fspath(it) for it in (reference, *more)]
    return Model(_native.load(references, _settings(set), listed(start)))


def parse(
    text: str,
    name: str | None = None,
    *,
    format: str = "dgo",
    set: Mapping[str, object] | None = None,
    start: str | Sequence[str] = (),
) -> Model:
    """Reads text as `load` would read a file whose extension is `format`, such as "mmd" or "json"."""
    extension = "json" if format in ("xstate", "graphwalker") else format
    return Model(_native.parse(text, extension, name, _settings(set), listed(start)))


def listed(items: str | Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


def _settings(values: Mapping[str, object] | None) -> list[tuple[str, str]]:
    return [(name, as_flag(value)) for name, value in (values or {}).items()]


def subject_of(model: ModelLike) -> _native.Subject:
    if isinstance(model, Model):
        return model._subject
    if isinstance(model, str | os.PathLike):
        return load(model)._subject
    return parse(_written(model))._subject


class _Names(dict[Hashable, str]):
    """Each symbol goes by its text, so that must tell it from the others."""

    def __init__(self) -> None:
        super().__init__()
        self._symbols: dict[str, Hashable] = {}

    def __missing__(self, symbol: Hashable) -> str:
        text = str(symbol).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        if (other := self._symbols.setdefault(text, symbol)) is not symbol:
            raise UsageError(f"the symbols {other!r} and {symbol!r} have the same text")
        return self.setdefault(symbol, f'"{text}"')


def _written(automaton: Automaton) -> str:
    """In the modelling language, with the meaning that its DOT file would have."""
    kinds = {kind.__name__ for kind in type(automaton).__mro__}
    if not kinds & {"MealyMachine", "MooreMachine", "Dfa", "Onfsm"}:
        raise TypeError(
            f"a {type(automaton).__name__} is no model, path or automaton that can be read"
        )
    inputs, outputs = _Names(), _Names()
    numbers = {id(state): at for at, state in enumerate(automaton.states)}

    def emit(output: Hashable) -> str:
        return "{ }" if output == "" else f"{{ emit {outputs[output]} }}"

    def shown(state: Any) -> Any:
        return ("accept" if state.is_accepting else "reject") if "Dfa" in kinds else state.output

    def answers(state: Any, symbol: Hashable) -> Any:
        target = state.transitions[symbol]
        if "Onfsm" in kinds:
            return target
        return [(state.output_fun[symbol] if "MealyMachine" in kinds else shown(target), target)]

    lines = (
        [f"init {emit(shown(automaton.initial_state))}"] if kinds & {"Dfa", "MooreMachine"} else []
    )
    for at, state in enumerate(automaton.states):
        lines.append(f"{'initial ' * (state is automaton.initial_state)}state s{at} {{")
        for symbol in state.transitions:
            own = answers(state, symbol)
            lines += [
                f"{'may ' * (len(own) > 1)}on {inputs[symbol]} -> s{numbers[id(target)]} {emit(output)}"
                for output, target in own
            ]
        lines.append("}")
    alphabets = {"input": inputs, "output": outputs}
    declared = [f"{word} {', '.join(names.values())}" for word, names in alphabets.items() if names]
    return "\n".join([f"machine {json.dumps(type(automaton).__name__)} {{", *declared, *lines, "}"])
