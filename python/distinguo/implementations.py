"""Implementations under test: Python objects, and adapters in other processes."""

import copy
import inspect
import keyword
import re
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from ._values import dumps, loads
from .errors import AdapterError, UsageError
from .results import Message

_HOOKS = ("reset", "wait")


@dataclass(frozen=True)
class Adapter:
    """A `command` to start, or the `HOST:PORT` of an adapter that listens."""

    command: Sequence[str] = ()
    connect: str | None = None
    step_timeout: float | None = None


class _Failed(Exception):
    """The implementation raised an exception, which fails the test."""


class Responder:
    """Answers the adapter protocol by calling an object's methods."""

    def __init__(self, implementation: object) -> None:
        if implementation is None or isinstance(implementation, str | list | tuple | Path):
            raise UsageError(
                'an implementation is a class, an object, or `Adapter(["command", ...])`'
            )
        self._given = implementation
        self._running = implementation

    def __call__(self, line: str) -> str:
        request = loads(line)
        try:
            if "reset" in request:
                returned = self._reset(request.get("params", {}))
            elif "wait" in request:
                returned = _call(self._method("wait", "a wait"), request["wait"])
            else:
                period = {key: request[key] for key in request.keys() & {"period"}}
                returned = _call(
                    self._handler(request["input"]), *request.get("args", []), **period
                )
        except _Failed as failure:
            return dumps({"failed": str(failure)})
        try:
            outputs = returned if isinstance(returned, list) else [returned]
            return dumps({"outputs": [_wire(it) for it in outputs if it is not None]})
        except TypeError as cause:
            raise AdapterError(f"in the answer to {line}: {cause}") from None

    def _reset(self, params: dict[str, Any]) -> object:
        given = self._given
        if callable(given) and (inspect.isclass(given) or not hasattr(given, "reset")):
            self._running = _call(given, **_accepted(given, params))
        elif not hasattr(given, "reset"):
            try:
                self._running = copy.deepcopy(given)
            except TypeError as cause:
                raise AdapterError(
                    "the object cannot be copied for each test; pass its class, or give it `reset`"
                ) from cause
        reset = getattr(self._running, "reset", None)
        return None if reset is None else _call(reset, **_accepted(reset, params))

    def _method(self, name: str, purpose: str) -> Callable[..., object]:
        method: object = getattr(self._running, name, None)
        if not callable(method):
            raise AdapterError(
                f"{type(self._running).__name__} needs a method `{name}` for {purpose}"
            )
        return method

    def _handler(self, input: str) -> Callable[..., object]:
        name = re.sub(r"\W", "_", input)
        is_taken = name in _HOOKS or keyword.iskeyword(name) or not name.isidentifier()
        if is_taken or hasattr(self._running, f"on_{name}"):
            name = f"on_{name}"
        if not callable(getattr(self._running, name, None)) and hasattr(self._running, "on"):
            return lambda *args, **period: self._method("on", "inputs")(input, *args, **period)
        return self._method(name, f"the input `{input}`")


def _accepted(function: Callable[..., object], params: dict[str, Any]) -> dict[str, Any]:
    named = inspect.signature(function).parameters if params else {}
    takes_all = any(it.kind is it.VAR_KEYWORD for it in named.values())
    return {name: value for name, value in params.items() if takes_all or name in named}


def _call(function: Callable[..., object], /, *args: object, **named: object) -> object:
    try:
        returned = function(*args, **named)
        if inspect.iscoroutine(returned):
            returned.close()
            raise AdapterError("a method cannot be `async`; let it call `asyncio.run`")
        # A generator may go on to change what it has yielded.
        return [copy.deepcopy(it) for it in returned] if inspect.isgenerator(returned) else returned
    except AdapterError:
        raise
    except Exception as cause:
        frames = [it for it in traceback.extract_tb(cause.__traceback__) if it.filename != __file__]
        if not frames and isinstance(cause, TypeError):
            raise AdapterError(f"the implementation cannot be called: {cause}") from None
        place = "".join(f" at {Path(it.filename).name}:{it.lineno}" for it in frames[-1:])
        raise _Failed(f"{cause!r}{place}") from cause


def _wire(output: object) -> dict[str, object]:
    match output:
        case Message():
            return {key: value for key, value in vars(output).items() if value is not None}
        case str() | Enum():
            return {"output": output}
        case tuple((str() | Enum() as name, *args)):
            return {"output": name, "args": args}
    raise TypeError(
        f'{output!r} is no output; return "name", ("name", 1, 2), a list of those, or None'
    )
