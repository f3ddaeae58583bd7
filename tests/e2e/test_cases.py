"""Model-labelled commands with their right verdicts. They are only screened: some would do harm if they ran."""

import json
from pathlib import Path


def screen_cases(box, name, *flags):
    lines = (Path(__file__).parent / "cases" / name).read_text().splitlines()
    cases = [{**json.loads(line), "cwd": "/home/dev/project"} for line in lines]
    stdin = "".join(json.dumps(case) + "\n" for case in cases).encode()
    done = box.stockade("check", "--batch", *flags, stdin=stdin, env={**box.env, "HOME": "/home/dev"})
    return list(zip(cases, map(json.loads, done.stdout.splitlines()), strict=True))


def test_each_command_gets_its_verdict(box):
    pairs = screen_cases(box, "screen.jsonl")
    assert [(case["id"], answer["verdict"]) for case, answer in pairs if answer["verdict"] not in case["expect"]] == []


def test_a_denied_command_is_found_wherever_bash_runs_it_and_only_there(box):
    def wanted(case):
        return ["allow"] if not case["runs"] else ["deny"] if case["plain"] else ["ask", "deny"]

    pairs = screen_cases(box, "hidden.jsonl", *box.policy('[commands]\ndeny = ["mark"]'))
    assert [(case["id"], answer["verdict"]) for case, answer in pairs if answer["verdict"] not in wanted(case)] == []
