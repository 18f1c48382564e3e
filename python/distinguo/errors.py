"""What can go wrong, short of a verdict. A file that cannot be read or written raises OSError."""

from collections.abc import Iterable
from typing import NamedTuple


class Error(Exception):
    """The base of Distinguo's exceptions."""


class Diagnostic(NamedTuple):
    file: str
    line: int
    message: str


class ModelError(Error):
    """A file has mistakes. The text shows each of `diagnostics` in its line."""

    def __init__(self, text: str, diagnostics: Iterable[tuple[str, int, str]] = ()) -> None:
        super().__init__(text)
        self.diagnostics = [Diagnostic(*it) for it in diagnostics]


class UsageError(Error, ValueError):
    """The request does not fit the model, or is past a limit."""


class AdapterError(Error):
    """The implementation could not be driven, which says nothing about its correctness."""


class UndecidedError(Error):
    """Time or memory ran out before there was any result."""


class InternalError(Error):
    """One of Distinguo's own cross-checks failed, so it gives no answer."""
