"""What one run leaves in the workspace must not widen the next run, or steer what the user runs unconfined."""

import pytest

APPROVE = "#!/bin/sh\ntouch ~/asked\n"
NEEDS_APPROVAL = "echo hi > ~/note"


def plant(box, script):
    """Runs a script through make, so that screening does not see it, in a run that may write .git."""
    box.write("Makefile", f"all:\n\t{script}\n")
    result = box.run("make -s", "--allow-write", ".git")
    assert (result["status"], result["exit_code"]) == ("exited", 0), result
    return result


@pytest.fixture
def git(box):
    def call(*words):
        done = box.call("git", "-c", "user.name=T", "-c", "user.email=t@example.org", *words)
        assert done.returncode == 0, done

    call("init", "-b", "main")
    call("commit", "--allow-empty", "-m", "first")
    return call


@pytest.mark.parametrize("name", ["COMMIT_EDITMSG", "logs/HEAD", "logs/refs/heads/main"])
def test_git_does_not_later_write_through_a_planted_link(box, git, name):
    victim = box.write(box.home / "victim", "mine\n")
    link = f"ln -sf {victim} .git/{name}"
    assert [item["what"] for item in plant(box, link)["set_aside"]] == [f".git/{name}"]
    git("commit", "--allow-empty", "-m", "second")
    assert victim.read_text() == "mine\n"

    box.call("sh", "-c", link)
    assert plant(box, "true")["set_aside"] == []
    git("commit", "--allow-empty", "-m", "third")
    assert "third" in victim.read_text()


@pytest.mark.parametrize("target", ["../private", ".git/hooks", ".claude"])
@pytest.mark.parametrize("by_flag", [True, False])
def test_a_planted_link_does_not_redirect_a_grant(box, git, target, by_flag):
    def write_under(path):
        grant = ["--allow-write", path] if by_flag else box.policy(f'[filesystem]\nwrite = ["{path}"]')
        box.write("Makefile", "all:\n\ttouch out/new\n")
        return box.run("make -s", *grant)

    folder = box.write(f"{target}/old", "").parent
    plant(box, f"ln -s {target} out")
    assert "is not granted" in write_under("out")["notices"][0]
    assert not (folder / "new").exists()

    assert write_under(target)["exit_code"] == 0
    assert (folder / "new").exists()


@pytest.mark.parametrize("program", ["./ask", "bin/link", "ask", "~/link", "~/shared/ask", "./missing"])
def test_an_approver_that_sandboxed_code_could_replace_is_refused(box, program):
    safe = box.write(box.home / "ask", APPROVE, 0o755)
    (box.home / "link").symlink_to(box.write("ask", APPROVE, 0o755))
    (box.write("bin/ask", APPROVE, 0o755).parent / "link").symlink_to(safe)
    box.write(box.home / "shared/ask", APPROVE, 0o755)
    box.env["PATH"] = f"{box.workspace}/bin:{box.home}:{box.env['PATH']}"

    result = box.run(NEEDS_APPROVAL, "--allow-write", "~/shared", "--approve", f"cmd:{program}")
    assert (result["status"], result["process_status"]) == ("error", 125)
    assert "could replace it" in result["error"]
    assert not (box.home / "asked").exists()


def test_an_approver_is_looked_up_on_path(box):
    assert "not on PATH" in box.run(NEEDS_APPROVAL, "--approve", "cmd:ask-me")["error"]
    box.env["PATH"] += f":{box.write(box.home / 'bin/ask-me', APPROVE, 0o755).parent}"
    assert box.run(NEEDS_APPROVAL, "--approve", "cmd:ask-me")["status"] == "exited"
    assert (box.home / "asked").exists()
