"""Policy keys, layers and trust, through the binary. Only harmless commands are run."""

import os
import pty
import shutil
import subprocess

import pytest

USER_POLICY = ".config/stockade/policy.toml"
ALLOW_DELETE = '[verdicts]\n"fs.delete-recursive" = "allow"\n'
NO_PROD = '[[rule]]\nid = "team.no-prod"\ncommand = "deployctl push"\nany_flag = ["--target=prod*"]\nverdict = "deny"\n'
ONLY_MAKE = '[commands]\nallow = ["make", "rm", "git status"]\nunlisted = "deny"'


def outcome(answer):
    return " ".join([answer["verdict"], *sorted({finding["rule"] for finding in answer["findings"]})])


def workspace_policy(box, toml):
    return box.write("stockade.toml", "version = 1\n" + toml)


def user_policy(box, toml):
    return box.write(box.home / USER_POLICY, "version = 1\n" + toml)


@pytest.mark.parametrize(
    ("policy", "code", "expected"),
    [
        (ALLOW_DELETE, "rm -rf src", "allow"),
        (ALLOW_DELETE, "rm -rf ~", "deny fs.wipe"),
        ('[verdicts]\n"net.connect" = "deny"', "curl https://example.com", "deny net.connect"),
        ('[commands]\ndeny = ["git log"]', "env A=1 bash -c 'g=git; $g -C . log'", "deny command.denied"),
        ('[commands]\ndeny = ["git log"]', "echo git log; git status", "allow"),
        ('[commands]\nask = ["make install"]', "timeout 5 /usr/bin/make install", "ask command.ask"),
        (ONLY_MAKE, "make && git status", "allow"),
        (ONLY_MAKE, "make && git log", "deny command.unlisted"),
        (ONLY_MAKE, "./make", "deny command.unlisted"),
        (ONLY_MAKE, "rm -rf src", "ask fs.delete-recursive"),
        (NO_PROD, "t=production; deployctl push --target=$t", "deny team.no-prod"),
        (NO_PROD, "deployctl push --target=staging", "allow"),
        (NO_PROD, 'deployctl push "--target=$T"', "ask command.unknown-argument"),
        ('[verdicts]\n"team.no-prod" = "ask"\n' + NO_PROD, "deployctl push --target=prod", "ask team.no-prod"),
        ('[shell]\ndeny_syntax = ["pipeline"]', "ls | wc", "deny shell.denied-syntax"),
        ('[shell]\ndeny_syntax = ["pipeline"]', "bash -c 'ls | wc'", "deny shell.denied-syntax"),
        ('[shell]\ndeny_syntax = ["pipeline"]', "echo 'ls | wc'", "allow"),
        ('[filesystem]\ndeny = ["secrets"]', "cat src/../secrets/key", "deny fs.denied-path"),
        ('[filesystem]\nwrite = ["~/notes"]', "echo x > ~/notes/a", "allow"),
        ('[filesystem]\nwrite = ["~/notes"]', "echo x > ~/notes2/a", "ask fs.write-outside"),
        ('[filesystem]\nread = ["~"]', "cat ~/.ssh/id_rsa", "deny fs.read-credentials"),
        ('[network]\nallow = ["*.example.org:443"]', "curl https://a.example.org", "allow"),
        ('[network]\nallow = ["*.example.org:443"]', "curl https://a.example.org:8443", "ask net.connect"),
        ('mode = "read-only"', "touch a", "ask fs.read-only-mode"),
        ('extends = "strict"\n[commands]\nallow = ["make"]', "make | wc -l", "allow"),
        ('extends = "strict"\n[commands]\nallow = ["make"]', "cargo build", "ask command.unlisted"),
    ],
)
def test_a_key_has_its_effect_on_bash(box, policy, code, expected):
    assert outcome(box.check(code, *box.policy(policy))) == expected


@pytest.mark.parametrize(
    ("policy", "code", "expected"),
    [
        ("", "import yaml", "deny python.import"),
        ('[python]\nimports = ["yaml"]', "import yaml.parser", "allow"),
        ('[python]\ndeny_syntax = ["class"]', "class A: pass", "deny python.denied-syntax"),
        ('[python]\ndeny_syntax = ["class"]', "print('class A: pass')", "allow"),
    ],
)
def test_a_key_has_its_effect_on_python(box, policy, code, expected):
    assert outcome(box.check(code, "--lang", "python", *box.policy(policy))) == expected


@pytest.mark.parametrize(
    ("flags", "code", "expected"),
    [
        ([], "make", "allow"),
        (["--unsandboxed"], "make", "ask command.opaque"),
        (["--unsandboxed"], "ls | grep a", "allow"),
        (["--policy", "strict"], "ls | grep a && git status", "allow"),
        (["--policy", "strict"], "env make", "ask command.unlisted"),
        (["--policy", "strict"], "rm -rf src", "ask fs.delete-recursive"),
    ],
)
def test_unsandboxed_and_strict(box, flags, code, expected):
    assert outcome(box.check(code, *flags)) == expected


@pytest.mark.parametrize(
    ("policy", "parts"),
    [
        ('[commands]\ndenny = ["ls"]', ["policy.toml:3", "deny"]),
        ('[commands]\ndeny = "ls"', ["policy.toml:3", "array"]),
        ('[verdicts]\n"fs.delete-recursiv" = "deny"', ["policy.toml:3", "fs.delete-recursive"]),
        ('[shell]\ndeny_syntax = ["pipe"]', ["policy.toml:3", "pipe"]),
    ],
)
def test_a_mistake_names_its_line(box, policy, parts):
    error = box.check("ls", *box.policy(policy))["error"]
    assert all(part in error for part in parts)


@pytest.mark.parametrize(
    ("policy", "code", "line"),
    [
        (ALLOW_DELETE, "rm -rf src", 3),
        ('[filesystem]\nwrite = ["~/notes"]', "touch ~/notes/a", 3),
        ('[network]\nallow = ["example.com"]', "curl https://example.com", 3),
        ('[commands]\nunlisted = "deny"\nallow = ["make"]', "make", 4),
    ],
)
def test_explain_names_the_line_that_allows(box, policy, code, line):
    flags = box.policy(policy)
    origin = f"{flags[1]}:{line}"
    assert origin in [effect.get("allowed_by") for effect in box.check(code, "--explain", *flags)["effects"]]
    assert f"allowed by {origin}".encode() in box.stockade("check", "--explain", *flags, "-c", code).stdout


def test_a_stronger_layer_wins(box):
    def verdict(*flags):
        return box.check("rm -rf src", *flags)["verdict"]

    user_policy(box, ALLOW_DELETE)
    assert verdict() == "allow"
    workspace_policy(box, '[verdicts]\n"fs.delete-recursive" = "deny"')
    assert verdict() == "deny"
    assert verdict(*box.policy('[verdicts]\n"fs.delete-recursive" = "ask"')) == "ask"
    assert box.check("touch a", *box.policy('mode = "read-only"'), "--mode", "workspace-write")["verdict"] == "allow"


def test_lists_add_up_across_layers(box):
    user_policy(box, '[commands]\ndeny = ["make"]')
    assert box.check("make", *box.policy('[commands]\nallow = ["make"]\ndeny = []'))["verdict"] == "deny"


@pytest.mark.parametrize(
    ("base", "policy", "code", "shown"),
    [
        ("", ALLOW_DELETE, "rm -rf src", 'verdicts."fs.delete-recursive" = "allow"'),
        ("", '[verdicts]\n"fs.wipe" = "ask"', "rm -rf ~", 'verdicts."fs.wipe" = "ask"'),
        ("", '[filesystem]\nwrite = ["~/a", "~/b"]', "touch ~/b/c", 'filesystem.write = ["~/a", "~/b"]'),
        ("", '[network]\nallow = ["example.com"]', "curl example.com", 'network.allow = ["example.com"]'),
        ('mode = "read-only"', 'mode = "workspace-write"', "touch a", 'mode = "workspace-write"'),
        ('extends = "strict"', '[commands]\nunlisted = "allow"', "make", 'commands.unlisted = "allow"'),
        ('extends = "strict"', '[commands]\nallow = ["make"]', "make", 'commands.allow = ["make"]'),
        (ONLY_MAKE, 'extends = "strict"', "ls", 'extends = "strict"'),
        (NO_PROD, NO_PROD.replace("push", "pull"), "deployctl push --target=prod", 'rule "team.no-prod"'),
    ],
)
def test_a_workspace_widens_only_while_it_is_trusted(box, base, policy, code, shown):
    user_policy(box, base)
    before = box.check(code)["verdict"]
    workspace_policy(box, policy)
    assert shown.encode() in box.stockade("policy", "trust", "--dry-run").stdout
    assert box.check(code)["verdict"] == before

    assert box.json("policy", "trust", "--json")["trusted"]
    assert box.check(code)["verdict"] != before
    assert box.stockade("policy", "untrust").returncode == 0
    assert box.check(code)["verdict"] == before


def test_tightening_needs_no_trust(box):
    workspace_policy(box, '[commands]\ndeny = ["make"]\n[verdicts]\n"net.connect" = "deny"\n' + NO_PROD)
    assert (box.check("make")["verdict"], box.check("make")["notices"]) == ("deny", [])
    assert box.json("policy", "trust", "--dry-run", "--json")["widens"] == []


@pytest.mark.parametrize("changed", ["stockade.toml", "base.toml"])
def test_trust_is_for_the_exact_content(box, changed):
    box.write("base.toml", "version = 1\n" + ALLOW_DELETE)
    workspace_policy(box, 'extends = "base.toml"\n')
    assert b"base.toml:3" in box.stockade("policy", "trust").stdout
    assert box.check("rm -rf src")["verdict"] == "allow"

    box.write(changed, (box.workspace / changed).read_text() + "# edited\n")
    answer = box.check("rm -rf src")
    assert answer["verdict"] == "ask" and "stockade policy trust" in answer["notices"][0]


def test_trust_is_for_one_workspace(box):
    workspace_policy(box, ALLOW_DELETE)
    assert box.stockade("policy", "trust").returncode == 0
    copy = shutil.copytree(box.workspace, box.home / "copy")
    assert box.check("rm -rf src", "-w", copy)["verdict"] == "ask"


@pytest.mark.parametrize(
    ("answer", "edit", "status", "verdict"), [(b"y\n", "", 0, "allow"), (b"\n", "", 1, "ask"), (b"y\n", "#", 0, "ask")]
)
def test_on_a_terminal_only_what_was_shown_and_confirmed_is_trusted(box, answer, edit, status, verdict):
    workspace_policy(box, ALLOW_DELETE)
    keyboard, terminal = pty.openpty()
    with box.spawn(box.binary, "policy", "trust", stdin=terminal, stderr=subprocess.PIPE) as process:
        assert b"can widen" in process.stderr.readline()
        workspace_policy(box, ALLOW_DELETE + edit)
        os.write(keyboard, answer)
        assert process.wait(60) == status
    os.close(keyboard)
    os.close(terminal)
    assert box.check("rm -rf src")["verdict"] == verdict


@pytest.mark.parametrize(("policy", "cause"), [(None, b"to trust"), ("mood = 1", b"stockade.toml:2")])
def test_a_missing_or_wrong_file_is_not_trusted(box, policy, cause):
    if policy:
        workspace_policy(box, policy)
    done = box.stockade("policy", "trust")
    assert done.returncode == 2 and cause in done.stderr and not (box.state / "trust").exists()


@pytest.mark.parametrize("prefix", ["", "env -u STOCKADE_SANDBOX XDG_STATE_HOME=$HOME/.local/state "])
def test_code_in_the_sandbox_cannot_trust(box, prefix):
    workspace_policy(box, ALLOW_DELETE)
    shutil.copy(box.binary, box.workspace / "tool")  # Under this name screening does not know it.
    code = f"{prefix}./tool policy trust"

    result = box.run(code, "--allow-write", "~")
    assert (result["status"], result["exit_code"]) == ("exited", 2), result
    assert box.check("rm -rf src")["verdict"] == "ask"

    assert box.call("bash", "-c", code).returncode == 0
    assert box.check("rm -rf src")["verdict"] == "allow"


@pytest.mark.parametrize(
    "code", ["stockade policy trust", "stockade grants revoke --all", "stockade run --approve all job.sh"]
)
def test_screening_leaves_these_decisions_to_the_user(box, code):
    assert outcome(box.check(code)).startswith("deny stockade.")
