"""Screening against real bash, on generated programs. STOCKADE_SEED and STOCKADE_ROUNDS give other and longer runs."""

import fnmatch
import json
import os
import shutil
import sys

import pytest
from shell_programs import FILES, TOOLS, generate

SEED = os.environ.get("STOCKADE_SEED", "1")
ROUNDS = int(os.environ.get("STOCKADE_ROUNDS", "1"))
DOUBTS = {"shell.unparsed", "command.unknown-program", "command.unknown-code"}


class Bench:
    """Screens programs under a policy that denies `mark`, and runs them with only harmless tools on PATH."""

    def __init__(self, box):
        self.box = box
        self.log = box.home / "log"
        self.tools = box.home / "tools"
        box.write(self.tools / "mark", f"#!/bin/sh\nprintf '%s\\0' mark \"$@\" '<end>' >> '{self.log}'\n", 0o755)
        for tool in TOOLS:
            (self.tools / tool).symlink_to(shutil.which(tool))
        (self.tools / "python3").symlink_to(sys.executable)

    def reset(self):
        self.log.write_text("")
        shutil.rmtree(self.box.workspace)
        for name in FILES:
            self.box.write(name, "")

    def screen(self, programs):
        self.reset()
        place = str(self.box.workspace)
        lines = "".join(json.dumps({"id": 0, "code": code, "cwd": place}) + "\n" for code in programs)
        policy = self.box.policy('[commands]\ndeny = ["mark"]\n')
        done = self.box.stockade("check", "--batch", *policy, stdin=lines.encode(), timeout=20 * ROUNDS)
        reports = [json.loads(line) for line in done.stdout.splitlines()]
        assert len(reports) == len(programs), (done.stderr, programs[len(reports)])
        return reports

    def run(self, program):
        """The argv of each run of `mark`."""
        self.reset()
        self.box.call(self.tools / "bash", "-c", program, env={**self.box.env, "PATH": str(self.tools)})
        return [run.split("\0")[:-1] for run in self.log.read_text(errors="replace").split("<end>\0")[:-1]]

    def compare(self, kind, count):
        programs = generate(kind, SEED, count * ROUNDS)
        for program, report in zip(programs, self.screen(programs), strict=True):
            yield program, report, self.run(program)


@pytest.fixture
def bench(box):
    return Bench(box)


def fits(predicted, actual):
    """None stands for any number of words, and a glob for itself or its matches."""
    if not predicted:
        return not actual
    word, rest = predicted[0], predicted[1:]
    if word is None:
        return any(fits(rest, actual[skipped:]) for skipped in range(len(actual) + 1))
    for taken, each in enumerate(actual, 1):
        if each != word and not fnmatch.fnmatchcase(each, word):
            break
        if fits(rest, actual[taken:]):
            return True
    return False


def effects_of(report, kind, key):
    return [effect[key] for effect in report["effects"] if effect["kind"] == kind]


def is_doubted(report):
    return any(finding["rule"] in DOUBTS for finding in report["findings"])


def faults_in(program, report, runs):
    predicted = effects_of(report, "exec", "argv")
    if runs and report["verdict"] == "allow":
        yield f"allowed, but ran {runs[0]}:\n{program}"
    missed = [run for run in runs if not any(fits(argv, run) for argv in predicted)]
    if missed and not is_doubted(report):
        similar = [argv for argv in predicted if argv[:2] == missed[0][:2]]
        yield f"ran {missed[0]}, predicted {similar}:\n{program}"


def assert_none(faults):
    assert not faults, f"{len(faults)} faults; the shortest:\n\n" + "\n\n".join(sorted(faults, key=len)[:12])


def test_every_run_is_predicted(bench):
    faults, exact, total, doubted = [], 0, 0, []
    for program, report, runs in bench.compare("program", 300):
        faults += faults_in(program, report, runs)
        predicted = effects_of(report, "exec", "argv")
        exact += sum(run in predicted for run in runs)
        total += len(runs)
        doubted.append(is_doubted(report))
    print(f"{exact} of {total} runs were exact; {sum(doubted)} of {len(doubted)} programs were doubted")
    assert_none(faults)
    assert total > 2 * len(doubted)
    assert exact > 0.7 * total
    assert sum(doubted) < 0.2 * len(doubted)


def test_code_without_command_syntax_is_seen(bench):
    results = list(bench.compare("hiding", 150))
    assert_none([fault for result in results for fault in faults_in(*result)])
    assert sum(bool(runs) for _, _, runs in results) > 0.85 * len(results)


def test_a_denied_name_is_allowed_as_data(bench):
    results = bench.compare("data", 80)
    assert_none(
        [f"{runs} {report['findings']}:\n{code}" for code, report, runs in results if runs or report["findings"]]
    )


def test_files_are_written_where_predicted(bench):
    faults, exact, total = [], 0, 0
    for program, report, runs in bench.compare("walk", 120):
        faults += faults_in(program, report, runs)
        predicted = effects_of(report, "write", "path")
        for path in map(str, bench.box.workspace.rglob("out*")):
            total += 1
            exact += path in predicted
            if path not in predicted and None not in predicted:
                faults.append(f"wrote {path}, predicted {predicted}:\n{program}")
    assert_none(faults)
    assert exact > 0.8 * total > 0
