"""Derived tests as pytest cases."""

from dataclasses import dataclass, field

import pytest

from .errors import UsageError
from .questions import run
from .results import Step, Suite


@dataclass(frozen=True)
class Case:
    """One test of a suite, counted from 1. Number 0 stands for what a suite with `unknown` leaves out."""

    suite: Suite = field(repr=False)
    number: int

    @property
    def steps(self) -> list[Step]:
        return self.suite.traces[self.number - 1] if self.number else []

    def run(self, implementation: object) -> None:
        """Fails the pytest case, with a shrunk trace, unless the implementation passes."""
        found = run(self.suite, implementation, only=[self.number]) if self.number else self.suite
        if not found:
            pytest.fail(str(found), pytrace=False)


def each(suite: Suite, argument: str = "case") -> pytest.MarkDecorator:
    """Runs the decorated test once for each `Case` of the suite.

    If a goal is undecided or the model is faulty, one more case fails and says so.
    """
    if suite.tests == 0:
        raise UsageError(f"the suite has no test: {suite.guarantee}")
    cases = [Case(suite, it) for it in range(1 if suite else 0, suite.tests + 1)]
    names = [f"test {it.number}" if it.number else "guarantee" for it in cases]
    return pytest.mark.parametrize(argument, cases, ids=names)
