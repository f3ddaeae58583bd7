"""`rules`, and `check` with --explain, many files and --sarif. Nothing that is screened here is run."""

import json
from urllib.parse import unquote_to_bytes

import pytest

TEAM_RULE = """[[rule]]
id = "team.no-prod"
command = "deployctl push"
any_flag = ["--target=prod*"]
verdict = "deny"
message = "changes production"
hint = "Use --target staging."
match = ["deployctl push --target=prod"]
not_match = ["deployctl push --target=staging"]
"""


def text(box, *args):
    return box.stockade(*args).stdout.decode()


@pytest.mark.parametrize("command", ["rules", "policy"])
def test_help_has_examples(box, command):
    assert f"Examples:\n  stockade {command}" in text(box, command, "--help")


def test_rules_lists_the_verdicts_in_force(box):
    flags = box.policy('[verdicts]\n"net.connect" = "deny"\n' + TEAM_RULE)
    rules = {rule["id"]: rule for rule in box.json("rules", "--json", *flags)["rules"]}
    facts = {name: (rule["verdict"], rule["source"], rule["decided_by"]) for name, rule in rules.items()}
    assert facts["fs.wipe"] == ("deny", "built-in", "built-in")
    assert facts["net.connect"] == ("deny", "built-in", f"{flags[1]}:3")
    assert facts["team.no-prod"] == ("deny", f"{flags[1]}:4", f"{flags[1]}:4")
    assert rules["team.no-prod"]["matchers"] == [{"command": ["deployctl", "push"], "any_flag": ["--target=prod*"]}]

    rows = [line.split()[:2] for line in text(box, "rules", *flags).splitlines()]
    assert rows == [[name, rule["verdict"]] for name, rule in rules.items()]


@pytest.mark.parametrize(
    ("policy", "code", "rule"),
    [
        ("", "rm -rf src", "fs.delete-recursive"),
        ('[verdicts]\n"fs.delete-recursive" = "deny"', "rm -rf src", "fs.delete-recursive"),
        ('[verdicts]\n"fs.wipe" = "ask"', "rm -rf ~", "fs.wipe"),
        ('[commands]\nunlisted = "deny"', "make", "command.unlisted"),
        (TEAM_RULE, "deployctl push --target=prod", "team.no-prod"),
    ],
)
def test_rules_and_check_agree_on_the_verdict_and_its_line(box, policy, code, rule):
    box.write("stockade.toml", "version = 1\n" + policy)
    [listed] = box.json("rules", "--json", rule)["rules"]
    [finding] = [finding for finding in box.check(code, "--explain")["findings"] if finding["rule"] == rule]
    assert (listed["verdict"], listed["decided_by"]) == (finding["verdict"], finding["decided_by"])


def test_a_rule_is_explained(box):
    page = text(box, "rules", "team.no-prod", *box.policy(TEAM_RULE))
    for part in ["changes production", "Use --target staging.", "policy.toml:2", "--target=prod*", "--target=staging"]:
        assert part in page


def test_the_offered_line_changes_the_verdict(box):
    *_, place, table, line = text(box, "rules", "fs.delete-recursive").splitlines()
    assert box.check("rm -rf src")["verdict"] == "ask"
    box.write(place.split()[-1].rstrip(":"), f"version = 1\n{table}\n{line}\n")
    assert box.check("rm -rf src")["verdict"] == "allow"


def test_an_unknown_rule_names_the_nearest(box):
    done = box.stockade("rules", "fs.wype")
    assert done.returncode == 2 and b'nearest is "fs.wipe"' in done.stderr


def test_explain_shows_how_an_effect_was_reached(box):
    box.write("clean.sh", "dir=src\nrm -rf $dir\n")
    code = "ls\nbash clean.sh"
    [effect] = [effect for effect in box.check(code, "--explain")["effects"] if effect["kind"] == "delete"]
    assert effect["path"] == str(box.workspace / "src")
    assert effect["span"] == {"start": 3, "end": 16, "line": 2, "column": 1}
    assert effect["via"][-1].endswith("clean.sh:2")
    assert "via" not in box.check(code)["effects"][0]

    shown = text(box, "check", "--explain", "-c", code)
    assert f"= delete: {box.workspace}/src (via " in shown and "= exec: rm -rf src" in shown
    assert "= set by: built-in" in shown


def test_explain_works_in_a_batch(box):
    answer = box.json("check", "--batch", "--explain", stdin=b'{"code": "rm -rf src"}\n')
    assert answer["findings"][0]["decided_by"] == "built-in"


def test_explain_escapes_the_code(box):
    assert b"\x1b" not in box.stockade("check", "--explain", "-c", r"touch $'\e[2J'").stdout


@pytest.fixture
def scripts(box):
    for name, code in {"allow.sh": "ls", "ask.sh": "rm -rf src", "deny.py": "import os", "nul.sh": "ls\0"}.items():
        box.write(name, code)


@pytest.mark.usefixtures("scripts")
@pytest.mark.parametrize(
    ("files", "status"),
    [
        (["allow.sh", "allow.sh"], 0),
        (["ask.sh", "allow.sh"], 3),
        (["ask.sh", "deny.py", "ask.sh"], 1),
        (["missing.sh", "deny.py", "nul.sh", "allow.sh"], 2),
    ],
)
def test_the_strictest_of_many_files_wins(box, files, status):
    for form in [[], ["--sarif"], ["--json"]]:
        done = box.stockade("check", *form, *files)
        assert done.returncode == status
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["file"] for answer in answers] == files
    for answer in answers:
        assert answer["file"] in answer["error"] if "error" in answer else answer["file"].startswith(answer["verdict"])


@pytest.mark.usefixtures("scripts")
def test_each_verdict_names_its_file(box):
    done = box.stockade("check", "nul.sh", "allow.sh", "ask.sh")
    assert done.stderr.startswith(b"stockade: nul.sh: ")
    assert done.stdout.startswith(b"allow.sh: allow\n") and done.stdout.endswith(b"ask.sh: ask (1 finding)\n")


@pytest.mark.parametrize(
    "arguments", [["-", "-"], ["--sarif", "-c", "ls"], ["--sarif", "-"], ["--sarif", "--explain", "a.sh"]]
)
def test_options_that_conflict_are_refused(box, arguments):
    done = box.stockade("check", *arguments)
    assert (done.returncode, done.stdout) == (2, b"") and b"--help" in done.stderr


def sarif_run(box, *args, **options):
    log = box.json("check", "--sarif", *args, **options)
    assert log["version"] == "2.1.0"
    [run] = log["runs"]
    return run


def test_sarif_points_into_the_workspace(box):
    (box.workspace / ".git").mkdir()
    box.write("my jobs/a:é#.sh", "ls\necho '😀'; rm -rf \\\n  src\nsudo ls\n")
    run = sarif_run(box, "./a:é#.sh", cwd=box.workspace / "my jobs")
    assert run["columnKind"] == "unicodeCodePoints"
    assert run["originalUriBaseIds"]["%SRCROOT%"]["uri"] == box.workspace.as_uri() + "/"
    assert [result["level"] for result in run["results"]] == ["error", "warning"]
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"] and rule["help"]["text"] and rule["shortDescription"]["text"]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20jobs/a%3A%C3%A9%23.sh", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 2, "startColumn": 11, "endLine": 3, "endColumn": 6},
    }


def test_sarif_keeps_the_codes_text_as_text(box):
    path = box.write(box.home / "job.sh", "rm -rf '{0}[x](y)'")
    [result] = sarif_run(box, path)["results"]
    assert "{{0}}[x] (y)" in result["message"]["text"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote_to_bytes(uri) == b"file://" + bytes(path)


@pytest.mark.usefixtures("scripts")
def test_sarif_records_a_file_that_was_not_screened(box):
    assert sarif_run(box, "allow.sh")["invocations"][0]["executionSuccessful"]
    run = sarif_run(box, "missing.sh", "ask.sh")
    [invocation] = run["invocations"]
    assert not invocation["executionSuccessful"] and len(run["results"]) == 1
    assert "missing.sh" in invocation["toolExecutionNotifications"][0]["message"]["text"]
