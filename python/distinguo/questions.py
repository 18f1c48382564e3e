"""The commands. Their keywords are the flags of the same names, with the same defaults."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from . import _native
from ._values import as_flag, dumps
from .errors import UsageError
from .implementations import Adapter, Responder
from .models import FilePath, ModelLike, listed, subject_of
from .results import Check, Comparison, Diagnosis, Monitoring, Number, Run, Suite, result

Engine: TypeAlias = Literal["auto", "symbolic", "explicit"]
Cover: TypeAlias = Literal[
    "transitions", "states", "boundaries", "pairs", "mutants", "requirements", "paths", "interface"
]
# In the model's unit, or a duration such as "20ms".
Tolerance: TypeAlias = Number | float | str


def _ask(
    command: str,
    subjects: list[_native.Subject],
    implementation: object = None,
    tolerance: Tolerance | None = None,
    **arguments: object,
) -> _native.Answer:
    respond = None
    if isinstance(implementation, Adapter):
        if isinstance(implementation.command, str):
            raise UsageError('a command is a list, such as ["python3", "adapter.py"]')
        arguments["adapter"] = [os.fspath(it) for it in implementation.command]
        arguments |= {
            "connect": implementation.connect,
            "step_timeout": implementation.step_timeout,
        }
    elif command in ("run", "locate"):
        respond = Responder(implementation)
    arguments |= {
        "command": command,
        "tolerance": None if tolerance is None else as_flag(tolerance),
    }
    return _native.ask(subjects, json.dumps(arguments), respond)


def check(
    model: ModelLike,
    *,
    timeout: float | None = None,
    engine: Engine = "auto",
    seed: int = 0,
    certificate: bool = False,
    warnings: bool = True,
) -> Check:
    """Is the model free of faults and deadlocks, and does it make progress?"""
    answer = _ask(
        "check",
        [subject_of(model)],
        timeout=timeout,
        engine=engine,
        seed=seed,
        certificate=certificate,
        warnings=warnings,
    )
    return result(Check, answer)


def equiv(
    a: ModelLike,
    b: ModelLike,
    *,
    lemmas: str | Iterable[str] = (),
    timeout: float | None = None,
    engine: Engine = "auto",
    seed: int = 0,
    certificate: bool = False,
) -> Comparison:
    """Do the two answer every timed input sequence alike?"""
    answer = _ask(
        "equiv",
        [subject_of(a), subject_of(b)],
        lemmas=listed(lemmas),
        timeout=timeout,
        engine=engine,
        seed=seed,
        certificate=certificate,
    )
    return result(Comparison, answer)


def conforms(
    specification: ModelLike,
    implementation: ModelLike,
    *,
    lemmas: str | Iterable[str] = (),
    timeout: float | None = None,
    engine: Engine = "auto",
    seed: int = 0,
    certificate: bool = False,
) -> Comparison:
    """Does the second model answer as the first does, wherever that is specified?"""
    answer = _ask(
        "conforms",
        [subject_of(specification), subject_of(implementation)],
        lemmas=listed(lemmas),
        timeout=timeout,
        engine=engine,
        seed=seed,
        certificate=certificate,
    )
    return result(Comparison, answer)


def tests(
    model: ModelLike,
    *,
    cover: Cover | None = None,
    reach: str | Iterable[str] = (),
    through: Sequence[str] = (),
    extra_states: int | None = None,
    max_states: int | None = None,
    effort: float | None = None,
    reset_cost: int | None = None,
    time_unit: str | None = None,
    tolerance: Tolerance | None = None,
    timeout: float | None = None,
    engine: Engine = "auto",
    seed: int = 0,
) -> Suite:
    """A suite for the goals of `cover`, for the aims `reach` and `through`, or else a complete one."""
    if cover not in (None, *get_args(Cover)):
        raise UsageError(f"cover is one of {', '.join(get_args(Cover))}")
    subject = subject_of(model)
    answer = _ask(
        "tests",
        [subject],
        cover=cover,
        reach=listed(reach),
        through=[listed(through)] if through else [],
        extra_states=extra_states,
        max_states=max_states,
        effort=effort,
        reset_cost=reset_cost,
        time_unit=time_unit,
        tolerance=tolerance,
        timeout=timeout,
        engine=engine,
        seed=seed,
    )
    return result(Suite, answer, _subject=subject)


def run(
    subject: Suite | ModelLike,
    implementation: object,
    *,
    only: Iterable[int] = (),
    cover: Cover | None = None,
    steps: int | None = None,
    retries: int | None = None,
    shrink: bool = True,
    time_unit: str | None = None,
    tolerance: Tolerance | None = None,
    timeout: float | None = None,
    seed: int = 0,
) -> Run:
    """Runs a suite, or the `.jsonl` file of one, or tests straight from a model.

    The implementation is a class or a function that makes an object, such an object, or an `Adapter`.
    """
    file: FilePath | None
    if isinstance(subject, Suite):
        file, subjects = subject._file, [subject._subject]
    elif isinstance(subject, str | os.PathLike) and Path(subject).suffix == ".jsonl":
        file, subjects = subject, []
    else:
        file, subjects = None, [subject_of(subject)]
    answer = _ask(
        "run",
        subjects,
        implementation,
        file=file and os.fspath(file),
        only=list(only),
        cover=cover,
        steps=steps,
        retries=retries,
        shrink=shrink,
        time_unit=time_unit,
        tolerance=tolerance,
        timeout=timeout,
        seed=seed,
    )
    return result(Run, answer)


def monitor(
    model: ModelLike,
    log: FilePath | Iterable[Mapping[str, object]],
    *,
    by: str | None = None,
    time_unit: str | None = None,
    tolerance: Tolerance | None = None,
    timeout: float | None = None,
) -> Monitoring:
    """Does the model allow this log? It is a file of JSON Lines, or has a mapping for each line."""
    with tempfile.TemporaryDirectory(prefix="distinguo-") as folder:
        if not isinstance(log, str | os.PathLike):
            events, log = log, Path(folder, "log")
            with log.open("w", encoding="utf-8") as file:
                file.writelines(dumps(it) + "\n" for it in events)
        answer = _ask(
            "monitor",
            [subject_of(model)],
            file=os.fspath(log),
            by=by,
            time_unit=time_unit,
            tolerance=tolerance,
            timeout=timeout,
        )
    return result(Monitoring, answer)


def locate(
    system: ModelLike,
    implementation: object,
    *,
    faults: str | Iterable[str] | None = None,
    max_faults: int = 1,
    suspects: str | Iterable[str] = (),
    off_model: str | None = None,
    stop_at: Literal["component", "fault"] = "fault",
    time_unit: str | None = None,
    tolerance: Tolerance | None = None,
    timeout: float | None = None,
    seed: int = 0,
) -> Diagnosis:
    """Which component of the implementation is faulty, going by its outer inputs and outputs?"""
    answer = _ask(
        "locate",
        [subject_of(system)],
        implementation,
        faults=faults and listed(faults),
        max_faults=max_faults,
        suspects=listed(suspects),
        off_model=off_model,
        stop_at=stop_at,
        time_unit=time_unit,
        tolerance=tolerance,
        timeout=timeout,
        seed=seed,
    )
    return result(Diagnosis, answer)
