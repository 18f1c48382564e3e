"""The commands, their results and their errors. The tests run in the project's root."""

import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from fractions import Fraction
from pathlib import Path

import distinguo
import pytest
from distinguo import results

COMMAND = str(Path(sys.executable).with_name("distinguo"))
ENDLESS = """machine M { input go(a: int, b: int, c: int)
    initial state S { on go(a, b, c) { assert a * a * a + b * b * b + c * c * c != 114 } } }"""


def test_the_readme_runs():
    subprocess.run(
        [
            sys.executable,
            "-c",
            re.search(r"```python\n(.*?)```", Path("README.md").read_text(), re.DOTALL)[1],
        ],
        check=True,
    )


def test_a_result_has_what_the_command_prints():
    found = distinguo.check("examples/wallet.dgo:ForgetfulWallet")
    ran = subprocess.run(
        [COMMAND, "check", "examples/wallet.dgo:ForgetfulWallet", "--json"],
        check=False,
        capture_output=True,
    )
    printed = json.loads(ran.stdout)
    assert not found and ran.returncode == 1
    assert found.json["trace"] == printed["trace"] and found.fault.line == printed["fault"]["line"]
    assert str(found.trace[0]) == "unlock(4711)" and found.shortest
    assert "after 5 inputs" in str(found)


def test_each_field_is_one_of_the_schema():
    schema = Path("schemas/distinguo.json").read_text()
    kinds = [it for it in vars(results).values() if dataclasses.is_dataclass(it)]
    names = {it.name for kind in kinds for it in dataclasses.fields(kind)}
    assert {it for it in names if f'"{it}": {{' not in schema} == {"json", "_answer", "_subject"}


def test_proofs_use_the_z3_package():
    found = distinguo.check("examples/wallet.dgo:Wallet", engine="symbolic", certificate=True)
    assert found and "(check-sat)" in found.certificate
    loaded = {
        line.split()[-1]
        for line in Path("/proc/self/maps").read_text().splitlines()
        if "libz3" in line
    }
    assert loaded and all(it.startswith(sys.prefix) for it in loaded)


def test_comparisons_and_other_subjects():
    sender, greedy = (
        distinguo.load(f"examples/window.dgo:{it}", set={"SIZE": 4})
        for it in ("Sender", "GreedySender")
    )
    found = distinguo.equiv(sender, greedy)
    assert found.verdict == "violated" and found.other_outputs != found.trace[-1].outputs
    chart = distinguo.parse(Path("tests/cases/order.scxml").read_text(), format="scxml")
    assert distinguo.conforms("tests/cases/order.mmd", chart)
    assert distinguo.check("examples/programs/finally_closes.dgo")
    assert distinguo.check("examples/halves.smt2").verdict != "unknown"


def test_numbers_stay_exact():
    model = distinguo.parse(
        """machine M { param p: real  input go(x: real, y: real, n: int)
        initial state S { on go(x, y, n) { assert 3 * x != 1 || 10 * y != p || n != BIG } } }
        const BIG = 0""",
        set={"BIG": 10**5000 + 1, "p": Fraction(-1, 8)},
    )
    assert distinguo.check(model).trace[0].args == [Fraction(1, 3), Fraction(-1, 80), 10**5000 + 1]


def test_bad_input_raises_with_its_diagnostic():
    with pytest.raises(distinguo.ModelError, match="did you mean `S`") as raised:
        distinguo.parse("machine M { input a\ninitial state S { on a -> s } }")
    assert [it.line for it in raised.value.diagnostics] == [2]
    with pytest.raises(FileNotFoundError, match="nowhere.dgo"):
        distinguo.load("nowhere.dgo")
    with pytest.raises(distinguo.UsageError, match="SIZE"):
        distinguo.load("examples/window.dgo", set={"SIZ": 2})
    for bad in ({"cover": "all"}, {"cover": "pairs", "extra_states": 1}, {"timeout": -1}):
        with pytest.raises(distinguo.UsageError):
            distinguo.tests("examples/turnstile.dgo", **bad)


def test_other_threads_run_and_ctrl_c_ends_a_proof():
    def interrupt():
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    model = distinguo.parse(ENDLESS)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        distinguo.check(model, timeout=3600)
    found = distinguo.check(model, timeout=0.2)
    assert found.verdict == "unknown" and not found


def test_a_notebook_gets_pictures():
    model = distinguo.parse('machine "<b>" { input a  initial state S { on a { assert false } } }')
    assert model._repr_svg_().count("<svg") == 1 and "<b>" not in model.svg()
    page = distinguo.check(model)._repr_html_()
    assert page.count("<") == 2 and "Counterexample" in page


def test_a_log_may_be_a_list():
    log = [
        {"input": "coin", "args": [5]},
        {"input": "draw", "args": [2]},
        {"output": "left", "args": [3]},
    ]
    assert distinguo.monitor("examples/python/meter.dgo", log)
    assert distinguo.monitor("examples/python/meter.dgo", [*log, {"output": "refused"}]).line == 4


def test_a_suite_is_saved_but_not_over_a_model(tmp_path):
    suite = distinguo.tests("examples/charts/order.mmd", through=["pay", "ship"])
    assert [it.input for it in suite.traces[0]] == ["pay", "ship"]
    suite.save(tmp_path / "suite.jsonl")
    simulator = distinguo.Adapter([COMMAND, "simulate", "examples/charts/order.mmd"])
    assert distinguo.run(tmp_path / "suite.jsonl", simulator).guarantee == suite.guarantee
    with pytest.raises(distinguo.UsageError):
        suite.save(tmp_path / "model.dgo")


def test_the_command_can_start_itself():
    for command in ([COMMAND], [sys.executable, "-m", "distinguo"]):
        assert (
            subprocess.run([*command, "engines", "examples/turnstile.dgo"], check=False).returncode
            == 0
        )


def test_the_stubs_match_the_native_module():
    stubs = Path(distinguo.__file__).with_name("_native.pyi").read_text()
    assert set(re.findall(r"(?m)^(?:def|class) (\w+)", stubs)) == set(distinguo._native.__all__)
