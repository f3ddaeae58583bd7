"""Setup that fails, many runs at once, and stockade killed at any moment."""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

COMMON_STEPS = {
    "setsid": "start a session",
    "capset": "drop capabilities",
    "chdir": "start in",
    "landlock_add_rule": "allow",
    "landlock_restrict_self": "enforce Landlock",
    "seccomp": "install the seccomp filter",
    "close_range": "close the caller's descriptors",
    "prctl": "",
    "signalfd4": "watch",
    "socketpair": "create a socket pair",
}
NATIVE_STEPS = {
    "unshare": "create namespaces",
    "mount": "make private the mounts",
    "fsopen": "create a private tmpfs",
    "fsconfig": "configure a private tmpfs",
    "fsmount": "mount a private tmpfs",
    "open_tree": "bind",
    "mount_setattr": "restrict",
    "move_mount": "mount /",
    "mknodat": "create /dev/",
    "pivot_root": "pivot to the new root",
    "umount2": "detach the host's root",
    "socket": "open a socket",
}


@pytest.mark.parametrize(
    ("backend", "call", "step"),
    [(backend, *step) for backend in ("native", "landlock", "auto") for step in COMMON_STEPS.items()]
    + [("native", *step) for step in NATIVE_STEPS.items()],
)
def test_a_failed_step_is_named_and_nothing_runs(box, backend, call, step):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    strace = ["strace", "-f", "-o/dev/null", f"-etrace={call}", f"-einject={call}:error=EIO"]
    done = box.call(*strace, box.binary, "run", "--backend", backend, "-c", "echo > ran")
    assert done.returncode == 125 and f"cannot {step}".encode() in done.stderr, done
    assert b"Input/output error" in done.stderr
    assert os.listdir(box.workspace) == []


def test_a_thousand_runs_at_once(box):
    def run(number):
        backend = "landlock" if number % 5 == 0 else "native"
        done = box.stockade("run", "--backend", backend, "-c", f"echo {number} >> log; echo {number}")
        return done.returncode, done.stdout, done.stderr

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(run, range(1000))) == [(0, b"%d\n" % number, b"") for number in range(1000)]
    assert sorted(map(int, (box.workspace / "log").read_text().split())) == list(range(1000))
    assert len((box.state / "audit.jsonl").read_text().splitlines()) == 2000


def processes_in(folder):
    """stockade's own processes start where it did, and the command's stay there."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "cwd").startswith(str(folder)):
                found.append(process.name)
    return found


def our_cgroups():
    return {folder for folder, _, _ in os.walk("/sys/fs/cgroup") if "stockade" in os.path.basename(folder)}


def files_in(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


def test_two_hundred_kills_leave_nothing(box):
    box.write(box.home / ".gitconfig", "[user]\nname = T\n")
    box.call("git", "init", "-q", check=True)
    (box.home / "notes").mkdir()
    # The write is approved, and so gets a placeholder, but is never reached.
    code = "setsid sleep 60 & sleep $PAUSE; test -e missing && echo > ~/notes/new/today"
    variants = [[], ["--backend", "landlock"], ["--memory", "256MiB", "--max-procs", "64"]]

    def command(flags, pause):
        return [box.binary, "run", "--approve", "all", f"--env=PAUSE={pause}", *flags, "-c", code]

    spans = []
    for flags in variants:
        started = time.monotonic()
        assert box.call(*command(flags, 0)).returncode == 1
        spans.append(time.monotonic() - started)
    files, mounts, cgroups = files_in(box.home), Path("/proc/self/mountinfo").read_text(), our_cgroups()

    copies = list(box.home.glob(".cache/stockade/*/*/git/*"))
    assert copies

    chance = random.Random(4)
    for number in range(200):
        variant = number % len(variants)
        for copy in copies:
            copy.unlink(missing_ok=True)  # So that it is written again.
        # Half of them would end by themselves, so that the clean-up is interrupted too.
        argv = command(variants[variant], chance.choice([0, 60]))
        with box.spawn(*argv, stdin=subprocess.DEVNULL) as process:
            time.sleep(chance.random() ** 2 * 1.5 * spans[variant])
            process.kill()

    def leftovers():
        return processes_in(box.home), our_cgroups() - cgroups, os.listdir(box.home / "notes")

    deadline = time.monotonic() + 20
    while any(leftovers()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert leftovers() == ([], set(), [])
    assert Path("/proc/self/mountinfo").read_text() == mounts
    # The guard's record of a killed run is kept on purpose, for the next run to finish its review.
    assert {path.parent.parent for path in files_in(box.home) - files} <= {box.state / "running"}
    assert box.run("true")["set_aside"] == []
    assert files_in(box.home) == files
