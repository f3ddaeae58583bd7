"""`run --preview`, `diff`, `discard`, `previews`, and the prompt's offer."""

import json
import os
import random
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from servers import PINS, web_server
from test_backends import NO_NAMESPACES
from test_gate import Terminal, audit
from waiting import wait_until

APPROVE = ["--approve", "all"]


def tree(root, with_times=True):
    """All that can be seen of a folder. A ctime shows any touch."""
    found = {}
    for path in [root, *root.rglob("*")]:
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[str(path.relative_to(root))] = (status.st_mode, content, with_times and status.st_ctime_ns)
    return found


def kinds(result):
    return {change["path"]: change["change"] for change in result["changes"]}


def preview(box, code, *flags, untouched=None, **options):
    """Also asserts that the real folder is as it was."""
    before = tree(untouched or box.workspace)
    result = box.run(code, "--preview", *APPROVE, *flags, **options)
    assert result["status"] != "error", result
    assert tree(untouched or box.workspace) == before
    return result


def unscreened(box, code):
    """Out of screening's sight, so that only the sandbox stands in its way."""
    box.write("job.sh", code)
    box.write("Makefile", "all:\n\t@bash job.sh\n")
    return "make"


def stored(box, result):
    return box.state / "previews" / result["preview"]


def pending(box):
    return [each["preview"] for each in box.json("previews", "--json")["previews"]]


def diff(box, result):
    done = box.stockade("diff", result["preview"])
    assert done.returncode == 0, done
    return done.stdout.decode()


def conflicts(box, result):
    return {change["path"] for change in box.json("diff", "--json", result["preview"])["changes"] if change["conflict"]}


def git(box, *args, **options):
    return box.call("git", *args, check=True, **options).stdout.decode()


@pytest.fixture
def project(box):
    for name in ("keep", "edit", "gone", "src/a", "src/deep/b"):
        box.write(name, f"{name}\n")
    return box


@pytest.fixture
def repository(project):
    project.write(project.home / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(project, *arguments)
    return project


def test_it_lists_changes_and_makes_none(project):
    result = preview(project, "echo more >> edit; rm gone; mkdir new; ln -s ../edit new/link; cat new/link")
    assert (result["status"], result["stdout"], result["notices"]) == ("exited", "edit\nmore\n", [])
    assert result["changes"] == [
        {"path": "edit", "change": "modified", "type": "file"},
        {"path": "gone", "change": "deleted", "type": "file"},
        {"path": "new", "change": "added", "type": "directory"},
        {"path": "new/link", "change": "added", "type": "symlink"},
    ]


SOURCES = dict.fromkeys(["src/a", "src/deep", "src/deep/b"], "deleted")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("exec 3<>edit; touch keep; echo gone > gone; chmod +x src/a; chmod -x src/a; touch x; rm x", {}),
        ("echo EDIT > edit", {"edit": "modified"}),
        ("chmod 700 edit src .", dict.fromkeys(["edit", "src", "."], "modified")),
        ("rm -r src", {"src": "deleted", **SOURCES}),
        ("rm -r src; mkdir -p src/deep; echo src/a > src/a", {"src/deep/b": "deleted"}),
        ("rm -r src; ln -s / src", {"src": "modified", **SOURCES}),
        ("rm edit; mkdir edit; touch edit/x", {"edit": "modified", "edit/x": "added"}),
        ("mv src/deep d", {"src/deep": "deleted", "src/deep/b": "deleted", "d": "added", "d/b": "added"}),
        ("mkfifo pipe; rm gone; mkfifo gone", {"pipe": "added", "gone": "modified"}),
        ("mkdir d; echo x > d/f; chmod 0 d/f d edit", {"d": "added", "d/f": "added", "edit": "modified"}),
    ],
)
def test_what_counts_as_a_change(project, code, expected):
    result = preview(project, code)
    assert (result["exit_code"], kinds(result)) == (0, expected)


def test_the_list_is_what_a_direct_run_changes(box):
    dice = random.Random(8)
    operations = ["mkdir -p {a}", "echo {n} > {a}", "rm -rf {a}", "mv -T {a} {b}", "ln -sT x{n} {a}", "cp -a {a} {b}"]
    operations += ["test -L {a} || chmod 7{n}0 {a}", "mkdir -p {a}", "echo {n} >> {a}"]

    def script(length):
        name = lambda: "/".join(dice.choices("abc", k=dice.randint(1, 3)))  # noqa: E731
        return "\n".join(
            dice.choice(operations).format(a=name(), b=name(), n=dice.randint(0, 2)) for _ in range(length)
        )

    box.call("bash", "-c", script(40))
    for _ in range(12):
        code = script(12)
        result = preview(box, code)
        before = tree(box.workspace, with_times=False)
        box.call("bash", "-c", code)
        after = tree(box.workspace, with_times=False)
        changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        expected = {p: "added" if p not in before else "modified" if p in after else "deleted" for p in changed}
        assert kinds(result) == expected, code


def test_stored_files_are_private_and_carry_nothing_of_the_overlay(project):
    python = "import os; os.setxattr('keep', 'user.tag', b'1')"
    code = f'python3 -c "{python}"; echo x >> edit; ln edit twin; chmod 4500 edit; rm -r gone src; mkdir src'
    result = preview(project, unscreened(project, code))
    assert kinds(result)["keep"] == "modified"
    files = stored(project, result) / "0/files"
    attributes = {path.name: os.listxattr(path) for path in [files, *files.rglob("*")]}
    assert attributes == {"files": [], "keep": ["user.tag"], "edit": [], "twin": [], "src": []}
    assert not (files / "edit").stat().st_mode & stat.S_ISUID
    assert "new mode 104500" in diff(project, result) and "new file mode 104500" in diff(project, result)
    assert stat.S_IMODE(stored(project, result).stat().st_mode) == 0o700

    look = unscreened(project, f"cat {files}/edit || touch {files}/planted || ls {files.parents[2]}")
    assert project.run(look, "--allow-write", project.home / ".local")["exit_code"] != 0
    assert not (files / "planted").exists()


@pytest.mark.parametrize(
    ("code", "flags", "caveat"),
    [
        ("touch half; exit 3", [], "failed with status 3"),
        ("touch half; sleep 30", ["--timeout", "500ms"], "timed out"),
        ("touch half; python3 -c \"import os; os.rename('src', 'lib')\"; true", [], "cannot be renamed"),
        ("touch half; python3 -c \"import socket; socket.socket(socket.AF_UNIX).bind('s')\"", [], "sockets"),
        ("ln keep half", [], "hard links"),
    ],
)
def test_it_says_why_it_may_differ_from_a_good_run(project, code, flags, caveat):
    result = preview(project, code, *flags)
    assert kinds(result) == {"half": "added"}
    assert caveat in " ".join(result["notices"])
    assert caveat.encode() in project.stockade("diff", result["preview"]).stderr
    assert caveat.encode() in project.stockade("previews").stdout


@pytest.mark.parametrize("by_policy", [False, True])
def test_nothing_outside_is_written(box, by_policy):
    note = box.write(box.home / "notes/today", "old\n")
    flags = box.policy('[filesystem]\nwrite = ["~/notes"]\n') if by_policy else []
    code = f"echo new > {note.parent}/other; echo new > {note}"
    result = preview(box, code, *flags, untouched=note.parent)
    assert result["exit_code"] != 0 and "a direct run may differ" in " ".join(result["notices"])
    assert {(each["grant"], each["reason"]) for each in result["denials"]} == {
        ("", "a preview writes only in the workspace")
    }
    assert box.run(code, *APPROVE, *flags)["exit_code"] == 0 and note.read_text() == "new\n"


def test_a_writable_folder_around_the_workspace_stays_readable(box):
    box.write(box.home / "code/other", "seen\n")
    inner = box.write(box.home / "code/app/file", "old\n").parent
    code = "echo new > file; cat ../other; touch ../other"
    result = preview(box, code, "--allow-write", inner.parent, cwd=inner, untouched=inner.parent)
    assert (result["stdout"], result["exit_code"], kinds(result)) == ("seen\n", 1, {"file": "modified"})


@pytest.mark.parametrize("by_policy", [False, True])
def test_there_is_no_network(box, by_policy):
    with web_server() as server:
        flags = box.policy(PINS + ('allow = ["api.test"]\n' if by_policy else ""))
        code = f"curl -sS http://api.test:{server.port}/"
        result = preview(box, code, *flags)
        assert result["exit_code"] != 0 and not server.seen
        assert [each["reason"] for each in result["denials"]] == ["a preview has no network"]
        assert box.run(code, *APPROVE, *flags)["exit_code"] == 0 and server.seen


def test_granted_sockets_are_closed(box):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path := str(box.home / "agent"))
        listener.listen()
        box.env["SSH_AUTH_SOCK"] = path
        code = unscreened(box, f"python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{path}')\"")
        for flags in (["--env", "SSH_AUTH_SOCK"], ["--allow-write", path]):
            assert box.run(code, *flags)["exit_code"] == 0
            assert preview(box, code, *flags)["exit_code"] != 0


def test_it_is_gated_like_any_run(project):
    for code, status in (("rm -rf src", "declined"), ("sudo true", "denied")):
        result = project.run(code, "--preview")
        assert (result["status"], result["preview"], result["changes"]) == (status, None, [])


def test_protected_and_denied_paths_hold(repository):
    box = repository
    box.write(".envrc", "mine\n")
    flags = box.policy('[filesystem]\ndeny = ["src/deep"]\n')
    code = "echo x > .envrc; rm -f .envrc; echo x > .git/hooks/pre-commit; cat src/deep/b; echo {} > .mcp.json"
    result = preview(box, unscreened(box, code), *flags)
    assert (result["stdout"], kinds(result)) == ("", {".mcp.json": "added"})
    assert "sets it aside" in " ".join(result["notices"])


def test_an_approved_write_to_a_closed_path_is_held_back_too(repository):
    result = preview(repository, "echo x > .git/info/new; false && echo x > .git/info/unused; true")
    assert kinds(result) == {".git/info/new": "added"}


def test_git_commit(repository):
    result = preview(repository, "echo more >> edit; git commit -qam second; git log --format=%s")
    assert result["stdout"] == "second\nfirst\n"
    assert {"edit", ".git/index"} <= kinds(result).keys()


@pytest.mark.parametrize("place", ["side", "bare.git/side"])
def test_git_commit_in_a_linked_worktree(repository, place):
    box, main, side = repository, repository.home / "bare.git", repository.home / place
    git(box, "clone", "-q", "--bare", ".", main)
    git(box, "worktree", "add", "-q", side, cwd=main)
    result = preview(box, "echo more >> edit; git commit -qam second; git log --format=%s", cwd=side, untouched=main)
    assert result["stdout"] == "second\nfirst\n" and (side / "edit").read_text() == "edit\n"
    assert {"edit", os.path.relpath(main / "refs/heads/side", side)} <= kinds(result).keys()


@pytest.mark.parametrize("parent", [None, "/tmp"])
def test_odd_places(box, parent):
    box.env["XDG_STATE_HOME"] = str(box.home / "state,upperdir=a:b\\c")
    with tempfile.TemporaryDirectory(prefix="a,b:c\\d e", dir=parent or box.home) as name:
        box.write(Path(name) / "file", "old\n")
        result = preview(box, "echo new > file; touch /tmp/scratch", cwd=name, untouched=Path(name))
    assert (result["exit_code"], kinds(result)) == (0, {"file": "modified"})


def mounting(filesystem, path):
    return ["unshare", "-Urm", "sh", "-c", f'mkdir -p "$0" && mount -t {filesystem} none "$0" && exec "$@"', path]


@pytest.mark.parametrize(
    ("wrapper", "flags", "cause"),
    [
        ([], ["--mode", "read-only"], "read-only"),
        ([], ["--backend", "landlock"], "landlock backend"),
        ([], ["--unsandboxed"], "only the sandbox"),
        ([], ["--mode", "danger-full-access"], "only the sandbox"),
        ([], ["--cwd", "~"], "no workspace"),
        ([], ["--workspace", "~"], "own folder"),
        ([], ["--publish", "8000"], "--publish"),
        (mounting("tmpfs", "a mount"), [], "a mount is a mount point"),
        (mounting("ramfs", "../.local/state"), [], "XDG_STATE_HOME"),
        (NO_NAMESPACES, [], "user namespaces"),
    ],
)
def test_refusals(box, wrapper, flags, cause):
    done = box.call(*wrapper, box.binary, "run", "--preview", *APPROVE, *flags, "--", "touch", box.workspace / "ran")
    assert done.returncode == 125 and cause in done.stderr.decode()
    assert not (box.workspace / "ran").exists() and not list(box.state.glob("previews/*"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_belongs_to_others(project):
    os.chown(project.workspace / "edit", -1, 12345)
    assert "EOVERFLOW" in " ".join(preview(project, "echo x >> edit")["notices"])
    assert project.run("echo x >> edit")["exit_code"] == 0
    os.chown(project.workspace, 12345, -1)
    assert project.run("touch new")["exit_code"] == 1
    assert "belongs to another user" in project.run("touch new", "--preview")["error"]


def test_a_list_that_would_be_incomplete_is_an_error(box):
    result = box.run(f"mkdir -p {'d/' * 300}", "--preview")
    assert result["status"] == "error" and "limit of 256 folders" in result["error"]
    assert not list(box.workspace.iterdir()) and not list(box.state.glob("previews/*"))


def start_waiting(box, code):
    """A preview that has run `code`, and ends when its stdin does."""
    argv = [box.binary, "run", "--preview", "--json", *APPROVE, "-c", f"{code}; touch ready; cat; rm ready"]
    process = box.spawn(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    wait_until(lambda: list(box.state.glob("previews/*/0/files/ready")))
    return process


def test_edits_during_and_after_the_run_are_conflicts(project):
    for name in ("later", "deleted", "lib/x", "other/x"):
        project.write(name, f"{name}\n")
    process = start_waiting(project, "echo x | tee -a edit later deleted lib/x new; rm -r src gone")
    for name in ("edit", "src/deep/mine", "keep", ".envrc"):
        project.write(name, "mine\n")
    project.call("sh", "-c", "rm deleted; mv lib old; mv other lib", check=True)
    result = json.loads(process.communicate(timeout=30)[0])
    during = {"edit", "deleted", "lib/x", "src/deep", "src/deep/mine"}
    assert conflicts(project, result) == during
    assert (project.workspace / ".envrc").exists()
    project.write("later", "LATER\n")
    project.write("new", "mine\n")
    assert conflicts(project, result) == during | {"later", "new"}
    assert "# conflict: later" in diff(project, result)


def test_a_killed_preview_is_cleared_away_but_not_a_running_one(box):
    with start_waiting(box, "true") as process:
        assert pending(box) == [] and list(box.state.glob("previews/*"))
        process.kill()
    assert pending(box) == [] and not list(box.state.glob("previews/*"))


def test_git_can_apply_the_diff(box):
    dice = random.Random(8)
    names = [f"text{number}" for number in range(30)] + ["a b", 'q"\\', "new\nline\t", "é\u202e", os.fsdecode(b"\xff")]
    copy, wanted = box.home / "copy", box.home / "wanted"
    for name in names:
        lines = [f"\t{dice.randrange(8)}\n" for _ in range(dice.randrange(60))]
        box.write(name, "".join(lines))
        for _ in range(dice.randint(1, 6)):
            at = dice.randint(0, len(lines))
            lines[at : at + dice.randrange(3)] = [f"\t{dice.randrange(12)}\n"] * dice.randrange(3)
        box.write(wanted / name, "".join(lines) + dice.choice(["", "no end"]))
    box.write("gone", "x\n")
    box.write("link", "x\n")
    box.write(wanted / "sub/script", "true\n", 0o755)
    box.write(wanted / "empty", "")
    (wanted / "text0").chmod(0o755)
    (wanted / "link").symlink_to("text1")
    shutil.copytree(box.workspace, copy)
    patch = diff(box, preview(box, f"rm gone link; cp -a {wanted}/. ."))
    git(box, "apply", "--whitespace=nowarn", stdin=patch.encode(), cwd=copy)
    assert tree(copy, with_times=False) == tree(wanted, with_times=False)


def test_the_diff_is_readable_and_hides_nothing(box):
    box.write("text", "".join(f"{number}\n" for number in range(1, 21)))
    box.write("blob", b"\0\1")
    result = preview(box, r"sed -i 's/^10$/\x1b[2K\r/' text; printf '\0\1\2' > blob; mkdir $'d\e'; truncate -s 9M big")
    shown = diff(box, result)
    assert "--- a/text\n+++ b/text\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+\\x1b[2K\\r\n 11\n 12\n 13\n" in shown
    assert "Binary files a/blob and b/blob differ" in shown and "# not compared: too large" in shown
    assert '# directory "d\\033": added' in shown and "\x1b" not in shown
    assert "".join(change["diff"] for change in box.json("diff", "--json", result["preview"])["changes"]) == shown
    terminal = Terminal(box, box.binary, "diff", result["preview"])
    assert terminal.finish() == 0 and b"\x1b[31m-10\x1b[0m" in terminal.seen


def test_the_list_for_people(project):
    done = project.stockade("run", "--preview", "-c", r"echo out; rm gone; chmod 600 edit; touch $'a\nb'")
    [name] = pending(project)
    assert done.stdout == b"out\n"
    assert done.stderr.decode().splitlines()[:4] == [
        f"stockade: preview {name}: 1 deleted, 1 modified, 1 added",
        "  deleted   gone",
        "  modified  edit (mode 600, was 644)",
        "  added     a\\nb",
    ]
    assert b"no changes" in project.stockade("run", "--preview", "-c", "true").stderr and pending(project) == [name]
    many = project.stockade("run", "--preview", "-c", "mkdir d; touch d/{1..99} f{1..70}; rm gone").stderr.decode()
    assert "  deleted   gone\n  added     d/ (99 in it)\n" in many and "  and 12 more\n" in many


def test_discard(project):
    first, second, third = (preview(project, "rm gone")["preview"] for _ in range(3))
    assert project.stockade("discard", second).returncode == 0 and set(pending(project)) == {first, third}
    for command in ("discard", "diff"):
        for name in (second, f"../previews/{first}", ""):
            done = project.stockade(command, name)
            assert done.returncode == 2 and b"there is no preview" in done.stderr
    assert set(project.json("discard", "--all", "--json")["discarded"]) == {first, third}
    assert not list(project.state.glob("previews/*"))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("manifest", lambda old: old.replace(b"preview 1\n", b"preview 2\n"), "newer stockade"),
        ("manifest", lambda old: old[:-3], "damaged"),
        ("manifest", lambda old: old.replace(b"4:gone", b"4:../x"), "damaged"),
        ("0/files/edit", lambda old: b"", "damaged"),
    ],
)
def test_a_damaged_or_newer_preview_is_refused(project, name, spoil, message):
    result = preview(project, "echo x > edit; rm gone")
    path = stored(project, result) / name
    path.write_bytes(spoil(path.read_bytes()))
    assert message in project.json("diff", "--json", result["preview"])["error"]
    assert message.encode() in project.stockade("previews").stdout
    assert project.stockade("discard", result["preview"]).returncode == 0


def test_old_previews_go(project):
    oldest = stored(project, preview(project, "rm gone"))

    def copy(number, age):
        folder = shutil.copytree(oldest, oldest.with_name(f"{number:08x}"))
        os.utime(folder / "manifest", (time.time() - age,) * 2)
        return folder.name

    copy(0, 8 * 86400)
    assert pending(project) == [oldest.name]
    copies = [copy(number, 1000 - number) for number in range(50)]
    newest = preview(project, "rm gone")["preview"]
    assert {path.name for path in oldest.parent.iterdir()} == {*copies[2:], oldest.name, newest}
    huge = project.run("truncate -s 5G sparse", "--preview")["preview"]
    assert pending(project) == [huge]


def test_the_log_tells_a_preview_from_a_run(project):
    project.run("true")
    name = preview(project, "rm gone")["preview"]
    assert [line.get("is_preview", line.get("preview")) for line in audit(project)] == [None, None, True, name]
    assert f"held back as preview {name}".encode() in project.stockade("log").stdout
