"""Learns Mealy machines with L*, once with each oracle, and prints what was sent as JSON lines.

learning.py MODEL.dot...
"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from aalpy.learning_algs import run_Lstar
from aalpy.oracles import WpMethodEqOracle
from aalpy.SULs import AutomatonSUL
from aalpy.utils import bisimilar, load_automaton_from_file
from distinguo.learning import CompleteOracle

EXTRA_STATES = 2


class Counting(AutomatonSUL):
    """It lies below the learner's cache, so it sees what a real system would."""

    symbols = resets = 0

    def pre(self) -> None:
        self.resets += 1
        super().pre()

    def step(self, letter: Any = None) -> Any:
        self.symbols += 1
        return super().step(letter)


class Wp(WpMethodEqOracle):
    def find_cex(self, hypothesis: Any) -> Any:
        self.m = len(hypothesis.states) + EXTRA_STATES
        return super().find_cex(hypothesis)


def learn(machine: Any, make_oracle: Any) -> dict[str, object]:
    inputs, sul = sorted(machine.get_input_alphabet()), Counting(machine)
    oracle = make_oracle(inputs, sul, EXTRA_STATES)
    learned = run_Lstar(inputs, sul, oracle, "mealy", print_level=0)
    return {"symbols": sul.symbols, "resets": sul.resets, "learned": bisimilar(learned, machine)}


for path in sys.argv[1:]:
    try:
        with redirect_stdout(sys.stderr):
            machine = load_automaton_from_file(path, "mealy")
    except (AssertionError, AttributeError, IndexError, ValueError):
        continue  # AALpy reads only its own dialect of DOT.
    if not machine.is_input_complete():
        continue
    row = {"name": Path(path).stem, "states": len(machine.states)}
    print(json.dumps({**row, "wp": learn(machine, Wp), "own": learn(machine, CompleteOracle)}))
