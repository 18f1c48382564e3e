"""Prove, distinguish and test state machines with data and timeouts."""

from importlib.util import find_spec
from pathlib import Path

from . import _native
from .errors import (
    AdapterError,
    Diagnostic,
    Error,
    InternalError,
    ModelError,
    UndecidedError,
    UsageError,
)
from .implementations import Adapter
from .models import Model, load, parse
from .questions import check, conforms, equiv, locate, monitor, run, tests
from .results import Check, Comparison, Diagnosis, Message, Monitoring, Run, Step, Suite

__all__ = [
    "Adapter",
    "AdapterError",
    "Check",
    "Comparison",
    "Diagnosis",
    "Diagnostic",
    "Error",
    "InternalError",
    "Message",
    "Model",
    "ModelError",
    "Monitoring",
    "Run",
    "Step",
    "Suite",
    "UndecidedError",
    "UsageError",
    "check",
    "conforms",
    "equiv",
    "load",
    "locate",
    "monitor",
    "parse",
    "run",
    "tests",
]

_z3 = find_spec("z3")
if _z3 is None or _z3.origin is None:
    raise ModuleNotFoundError("distinguo needs the package z3-solver", name="z3")
_native.take_z3_from(Path(_z3.origin).with_name("lib"))
