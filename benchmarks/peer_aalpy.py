"""AALpy's side of the benchmarks. The time printed includes reading the files, but not the start
of Python or the import of AALpy.

    peer_aalpy.py equiv A.dot B.dot
    peer_aalpy.py wp MODEL.dot
"""

import json
import sys
import time

from aalpy.oracles.WpMethodEqOracle import first_phase_it, second_phase_it
from aalpy.utils import bisimilar, load_automaton_from_file


def equiv(first, second):
    machines = [load_automaton_from_file(path, "mealy") for path in (first, second)]
    return {"verdict": "holds" if bisimilar(*machines) else "violated"}


def wp(path):
    """The tests of WpMethodEqOracle for no extra states, without those that are prefixes."""
    machine = load_automaton_from_file(path, "mealy", compute_prefixes=True)
    inputs = machine.get_input_alphabet()
    cover = {state.prefix for state in machine.states}
    rest = {prefix + (symbol,) for prefix in cover for symbol in inputs} - cover
    tests = set(first_phase_it(inputs, cover, 1, machine.compute_characterization_set()))
    tests.update(second_phase_it(machine, inputs, rest, 1))
    tests -= {test[:length] for test in tests for length in range(len(test))}
    return {"tests": len(tests), "steps": sum(map(len, tests))}


start = time.perf_counter()
result = {"equiv": equiv, "wp": wp}[sys.argv[1]](*sys.argv[2:])
print(json.dumps({**result, "seconds": time.perf_counter() - start}))
