"""Python objects as implementations, under pytest too, and AALpy."""

import random
import subprocess
import sys
import threading
from enum import Enum
from fractions import Fraction
from pathlib import Path

import distinguo
import pytest
from aalpy.learning_algs import run_Lstar
from aalpy.SULs import AutomatonSUL
from aalpy.utils import bisimilar, generate_random_deterministic_automata, load_automaton_from_file
from distinguo.learning import CompleteOracle

LAMP = distinguo.parse("""enum Why { Busy, Tired }
machine Lamp {
    param glow: int where glow >= 3
    input press(share: real), reset, "power cut"
    output hello, lit(share: real), dark, no(why: Why)
    init { emit hello }
    initial state Off { on press(x) if 3 * x == 1 -> On { emit lit(x) }  on reset  on "power cut" }
    state On { on press(_) { emit no(Busy); emit no(Tired) }  after glow -> Off { emit dark } }
}""")
Why = Enum("Why", "Busy Tired")


class Lamp:
    def __init__(self, glow):
        self.glow, self.left = glow, None

    def reset(self):
        assert threading.current_thread() is threading.main_thread()
        return "hello"

    def press(self, share):
        if self.left is None:
            assert share == Fraction(1, 3)
            self.left = self.glow
            return "lit", share
        return (("no", why) for why in Why)

    def wait(self, time):
        if self.left is not None:
            self.left -= time
            if self.left <= 0:
                self.left = None
                return "dark"

    def on_reset(self):
        pass

    def power_cut(self):
        pass


@pytest.fixture(scope="module")
def suite():
    return distinguo.tests(LAMP, cover="boundaries")


def test_an_object_follows_a_suite_and_a_model(suite):
    assert distinguo.run(suite, Lamp).guarantee == suite.guarantee
    assert distinguo.run(LAMP, Lamp, steps=50).steps == 50


def test_an_exception_fails_the_test_with_a_shrunk_trace(suite):
    class Broken(Lamp):
        def power_cut(self):
            raise KeyError("fuse")

    found = distinguo.run(suite, Broken)
    assert [str(it) for it in found.trace] == ["power cut"]
    assert "KeyError('fuse') at test_objects.py" in found.actual.failed


@pytest.mark.parametrize(
    "method, error",
    [
        (None, "needs a method `power_cut`"),
        (lambda self: 7, "7 is no output"),
        (lambda self, extra: None, "cannot be called"),
    ],
)
def test_a_class_that_does_not_fit_is_no_verdict(suite, method, error):
    with pytest.raises(distinguo.AdapterError, match=error):
        distinguo.run(suite, type("Odd", (Lamp,), {"power_cut": method}))


def test_what_is_yielded_counts_as_it_was_then():
    model = distinguo.parse("""machine M { input put(n: 0..=3)  output held(all: list<int, 2>)
        initial state S { on put(n) { emit held([]); emit held([n]) } } }""")

    class Holder:
        def put(self, n):
            items = []
            yield "held", items
            items.append(n)
            yield "held", items

    assert distinguo.run(model, Holder)


def test_an_instance_is_copied_and_a_faulty_component_is_named():
    system = distinguo.parse("""
        machine A { input x  output p, q  initial state S { on x -> T { emit p } }  state T { on x -> S { emit q } } }
        machine B { input p, q  output u, v, w  initial state S { on p { emit u }  on q { emit v } } }
        system Line = A -> B""")

    class Line:
        count = 0

        def on(self, name):
            self.count += 1
            return "u" if self.count % 2 else "w"

    given = Line()
    assert distinguo.locate(system, given).components == ["B"] and given.count == 0


def test_the_manuals_example_fails_with_a_short_trace_and_passes_once_mended(tmp_path):
    text = Path("examples/python/test_meter.py").read_text()
    assert text in Path("docs/python.md").read_text() and len(text.splitlines()) <= 20
    for source, code in [(text, 1), (text.replace(">= self", "> self"), 0)]:
        (file := tmp_path / f"test_{code}.py").write_text(source)
        ran = subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", file],
            check=False,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == code, ran.stdout
        assert code == 0 or ("draw(1)" in ran.stdout and "refused" in ran.stdout), ran.stdout


@pytest.mark.parametrize("kind", ["mealy", "moore", "dfa"])
def test_aalpy_learns_with_complete_suites(kind, tmp_path):
    random.seed(1)
    machine = generate_random_deterministic_automata(kind, 8, 3, 2)
    machine.save(str(tmp_path / "saved"))
    assert distinguo.equiv(machine, load_automaton_from_file(tmp_path / "saved.dot", kind))
    inputs, sul = machine.get_input_alphabet(), AutomatonSUL(machine)
    learned = run_Lstar(inputs, sul, CompleteOracle(inputs, sul, max_states=8), kind, print_level=0)
    assert bisimilar(learned, machine) and distinguo.equiv(learned, machine)
    state = learned.initial_state
    state.transitions[inputs[0]] = next(
        it for it in learned.states if it is not state.transitions[inputs[0]]
    )
    assert distinguo.equiv(learned, machine).verdict == "violated"
