"""Complete suites as an equivalence oracle for AALpy."""

from collections.abc import Hashable, Sequence
from typing import Any

from aalpy.base import SUL, Oracle

from .errors import UsageError
from .questions import tests

# What the system has answered so far: for each input, its output and what is known after that.
_Tree = dict[Hashable, tuple[object, "_Tree"]]


class CompleteOracle(Oracle):
    """Finds a counterexample unless the system is equivalent to the hypothesis, or has more states
    than the hypothesis plus `extra_states`, or than `max_states` if that is given instead.
    """

    def __init__(
        self,
        alphabet: list[Any],
        sul: SUL,
        extra_states: int = 1,
        *,
        max_states: int | None = None,
        effort: float = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__(alphabet, sul)
        self._extra_states, self._max_states = extra_states, max_states
        self._effort, self._seed = effort, seed
        self._known: _Tree = {}

    def find_cex(self, hypothesis: Any) -> tuple[Any, ...] | None:
        if any(it not in state.transitions for state in hypothesis.states for it in self.alphabet):
            raise UsageError("the hypothesis must have a transition for each state and input")
        symbols = {str(it): it for it in self.alphabet}
        for extra_states in self._bounds(len(hypothesis.states)):
            suite = tests(
                hypothesis, extra_states=extra_states, effort=self._effort, seed=self._seed
            )
            # Neighbours in a suite try the same state, and would miss the same faults.
            for trace in suite._shuffled(self._seed):
                word = [symbols[step.input or ""] for step in trace]
                if found := self._difference(hypothesis, word):
                    return found
        return None

    def _bounds(self, states: int) -> Sequence[int]:
        if self._max_states is None:
            return [self._extra_states]
        # A small hypothesis has a huge suite, and seldom passes the smaller ones before it.
        return range(max(self._max_states - states, 0) + 1)

    def _difference(self, hypothesis: Any, word: list[Hashable]) -> tuple[Any, ...] | None:
        """A word that an earlier one began with is not sent again."""
        hypothesis.reset_to_initial()
        expected = [hypothesis.step(it) for it in word]
        known = self._known
        for at, symbol in enumerate(word):
            if symbol not in known:
                return self._send(word, expected)
            output, known = known[symbol]
            if output != expected[at]:
                return tuple(word[: at + 1])
        return None

    def _send(self, word: list[Hashable], expected: list[object]) -> tuple[Any, ...] | None:
        self.num_queries += 1
        self.sul.pre()
        try:
            known = self._known
            for at, symbol in enumerate(word):
                self.num_steps += 1
                output = self.sul.step(symbol)
                known = known.setdefault(symbol, (output, {}))[1]
                if output != expected[at]:
                    return tuple(word[: at + 1])
            return None
        finally:
            self.sul.post()
