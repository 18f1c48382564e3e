"""Results, with the field names of `--json`.

A list that the JSON leaves out is empty here, and any other field is None. `json` has them all.
"""

import html
import random
import tempfile
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from fractions import Fraction
from functools import cache, cached_property
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeAlias, TypeVar, cast, get_args, get_origin, get_type_hints

from . import _native
from ._values import dumps, loads
from .models import FilePath

Verdict: TypeAlias = Literal["holds", "violated", "unknown"]
Number: TypeAlias = int | Fraction
T = TypeVar("T")


def _call(name: str, args: list[Any]) -> str:
    return f"{name}({', '.join(dumps(it) for it in args)})" if args else name


@dataclass(frozen=True)
class Message:
    """An output. `at` says when it came, counted from the start of a wait."""

    output: str
    args: list[Any] = field(default_factory=list)
    period: Number | None = None
    at: Number | float | None = None

    def __str__(self) -> str:
        return _call(self.output, self.args)


@dataclass(frozen=True)
class Choice:
    line: int
    name: str
    value: Any


@dataclass(frozen=True)
class Step:
    """An input, a wait or an action. `outputs` is None where the model leaves it unspecified."""

    input: str | None
    wait: Number | None
    action: str | None
    args: list[Any]
    period: Number | None
    outputs: list[Message] | None
    choices: list[Choice]

    def __str__(self) -> str:
        if self.wait is not None:
            return f"wait {dumps(self.wait)}"
        return _call(self.input or self.action or "", self.args)


@dataclass(frozen=True)
class Property:
    kind: str
    name: str
    line: int | None
    verdict: Verdict
    example: list[Step] | None
    reason: str | None


@dataclass(frozen=True)
class ModelWarning:
    kind: str
    message: str
    file: str
    line: int
    example: list[Step]
    params: dict[str, Any]


@dataclass(frozen=True)
class Fault:
    model: str
    machine: str
    kind: str
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class Lemma:
    condition: str
    verdict: Verdict


@dataclass(frozen=True)
class Goal:
    fate: str
    file: str
    line: int
    description: str


@dataclass(frozen=True)
class Answer:
    """What an implementation did in a step."""

    outputs: list[Message] | None
    failed: str | None


@dataclass(frozen=True)
class Failure:
    """One kind of failure, with the `tests` that show it and a short `trace` to it."""

    tests: list[int]
    test: int
    step: int
    flaky: bool
    shrunk: bool
    late: bool
    trace: list[Step]
    actual: Answer
    allowed: list[str]


@dataclass(frozen=True)
class Mutation:
    kind: str
    transition: str
    file: str
    line: int
    description: str


@dataclass(frozen=True)
class Explanation:
    component: str
    faults: list[Mutation]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """`str` gives the command's text, and a notebook shows its report."""

    _answer: _native.Answer
    json: dict[str, Any]
    verdict: Verdict
    stopped: Literal["time", "memory", "signal"] | None

    def __bool__(self) -> bool:
        """Only `holds` is true, so that `assert check(model)` cannot pass by mistake."""
        return self.verdict == "holds"

    def __repr__(self) -> str:
        return self._answer.text().rstrip()

    def html(self) -> str:
        """The page of `--report`."""
        return self._answer.html()

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 48em; border: 0"
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


@dataclass(frozen=True, repr=False, eq=False)
class _Proof(Result):
    trace: list[Step]
    start_outputs: list[Message]
    params: dict[str, Any]
    shortest: bool | None
    loop: int | None
    fault: Fault | None
    methods: list[str]
    obstacle: dict[str, Any] | None

    @property
    def certificate(self) -> str | None:
        """The obligations of `holds` as SMT-LIB, if they were asked for and are not too many."""
        return self._answer.certificate if self else None


@dataclass(frozen=True, repr=False, eq=False)
class Check(_Proof):
    properties: list[Property]
    warnings: list[ModelWarning]
    calls: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Proof):
    other_outputs: list[Message] | None
    not_allowed: dict[str, Any] | None
    lemmas: list[Lemma]


@dataclass(frozen=True, repr=False, eq=False)
class Suite(Result):
    """Its verdict is `unknown` if a goal is undecided or the model is faulty."""

    _subject: _native.Subject
    guarantee: str
    tests: int
    steps: int
    inputs: int
    params: dict[str, Any]
    goals: int | None
    covered: int | None
    infeasible: int | None
    skipped: int | None
    undecided: int | None
    optimal: bool | None
    missed: list[Goal]
    fault_domain: dict[str, Any] | None

    def save(self, path: FilePath) -> None:
        self._answer.save(Path(path))

    @cached_property
    def _folder(self) -> "tempfile.TemporaryDirectory[str]":
        folder = tempfile.TemporaryDirectory(prefix="distinguo-")
        self.save(Path(folder.name, "suite.jsonl"))
        return folder

    @property
    def _file(self) -> Path:
        return Path(self._folder.name, "suite.jsonl")

    @cached_property
    def traces(self) -> list[list[Step]]:
        """The steps of each test."""
        return [_steps(it) for it in self._lines()]

    def _lines(self) -> list[bytes]:
        return self._file.read_bytes().splitlines()[1:]

    def _shuffled(self, seed: int) -> Iterator[list[Step]]:
        """The traces in a random order. Each is read only when its turn comes."""
        lines = self._lines()
        random.Random(seed).shuffle(lines)
        return map(_steps, lines)


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result):
    tests: int
    steps: int
    passed: int
    failed: int
    flaky: int
    not_run: int
    guarantee: str | None
    params: dict[str, Any]
    failures: list[Failure]
    trace: list[Step]
    actual: Answer | None
    allowed: list[str]
    goals: int | None
    covered: int | None
    missed: list[Goal]
    notes: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class Monitoring(Result):
    events: int
    runs: int
    line: int | None
    allowed: list[str]
    notes: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Result):
    components: list[str]
    explanations: list[Explanation]
    ambiguity: str
    params: dict[str, Any]
    trace: list[Step]
    actual: Answer | None


@cache
def _reader(hint: Any) -> Callable[[Any], Any]:
    """What turns a JSON value into one of this type."""
    if isinstance(hint, UnionType):
        present = _reader(get_args(hint)[0])
        return lambda value: None if value is None else present(value)
    if get_origin(hint) is list:
        item = _reader(get_args(hint)[0])
        return lambda value: [item(it) for it in value] if value else []
    if get_origin(hint) is dict:
        return lambda value: value or {}
    if isinstance(hint, type) and is_dataclass(hint):
        hints = get_type_hints(hint)
        members = [(it.name, _reader(hints[it.name])) for it in fields(hint)]
        return lambda value: hint(*[read(value.get(name)) for name, read in members])
    return lambda value: value


def _steps(test: bytes) -> list[Step]:
    return cast(list[Step], _reader(list[Step])(loads(test.decode())["steps"]))


def result(kind: type[T], answer: _native.Answer, **more: object) -> T:
    members = loads(answer.json())
    return cast(
        T, _reader(cast(Hashable, kind))({**members, "json": members, "_answer": answer, **more})
    )
