"""The launcher begins the root before it has the plan, and starts over if the plan needs another."""

import os
import shutil

import pytest

OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


def test_what_is_mounted_while_the_approver_thinks_is_seen(box):
    if box.call(*OWN_MOUNTS, "true").returncode != 0:
        pytest.skip("no mount namespace can be made here")
    box.write("disk/file", "underneath\n")
    script = f"#!/bin/sh\ncd {box.workspace} && mount -t tmpfs tmpfs disk && echo mounted > disk/file\n"
    approver = box.write(box.home / "approver", script, mode=0o755)
    code = "cat disk/file; echo once >> ~/note"
    done = box.call(*OWN_MOUNTS, box.binary, "run", "--backend", "native", "--approve", f"cmd:{approver}", "-c", code)
    assert (done.returncode, done.stdout) == (0, b"mounted\n"), done
    assert (box.home / "note").read_text() == "once\n"


def test_a_root_that_is_the_hosts_own_is_still_confined(box):
    outside = box.write(box.home / "outside", "shown\n")
    result = box.run(f"echo $PPID; cat {outside}; test -w {outside}", "--backend", "native", "--allow-read", "/")
    assert (result["stdout"], result["exit_code"]) == ("1\nshown\n", 1), result


@pytest.mark.parametrize("flags", [[], ["--allow-read", "/"]])
def test_the_thread_that_mounts_is_gone_and_the_first_process_confined(box, flags):
    result = box.run(
        "ls /proc/1/task; cat /proc/1/status; cut -d: -f1 -s /proc/1/net/dev", "--backend", "native", *flags
    )
    first, *status, interfaces = result["stdout"].splitlines()
    assert (first, interfaces.strip()) == ("1", "lo"), result
    empty = "0" * 16
    assert {"Threads:\t1", "Seccomp:\t2", "NoNewPrivs:\t1", f"CapPrm:\t{empty}", f"CapBnd:\t{empty}"} <= set(status)


def test_a_mount_made_in_advance_is_not_shown_if_the_policy_denies_it(box):
    probe = ["run", "--backend", "native", "--approve", "all"]
    code = ["--", "python3", "-c", "print(*__import__('os').listdir('/'))"]
    assert b"sys" in box.stockade(*probe, *code).stdout.split()
    shown = box.stockade(*probe, *box.policy('[filesystem]\ndeny = ["/sys"]'), *code).stdout.split()
    assert b"usr" in shown and b"sys" not in shown


def test_what_is_shown_inside_one_hidden_folder_appears_in_no_other(box):
    for folder in "abc":
        box.write(f"{folder}/inner/file", f"{folder}\n")
    box.write("look", "cat */inner/file; for folder in a b c; do test -e $folder/inner && echo in $folder; done")
    box.write("Makefile", "all:\n\t@-sh look\n")
    policy = box.policy('[filesystem]\ndeny = ["a", "b", "c"]\nread = ["b/inner"]')
    assert box.run("make -s", "--backend", "native", *policy)["stdout"] == "b\nin b\n"


def test_a_preview_covers_a_workspace_in_a_folder_that_is_mounted_in_advance(box):
    if box.call(*OWN_MOUNTS, "true").returncode != 0 or not os.path.isdir("/opt"):
        pytest.skip("no mount namespace with its own /opt can be made here")
    box.write("file", "before\n")
    preview = f"{box.binary} run --preview -c 'echo after > file; cat file'"
    done = box.call(*OWN_MOUNTS, "sh", "-c", f"mount --bind {box.home} /opt && cd /opt/project && {preview}")
    assert done.stdout.startswith(b"after\n"), done
    assert (box.workspace / "file").read_text() == "before\n"


@pytest.mark.parametrize("flags", [[], ["--allow-read", "/"]])
def test_the_command_keeps_every_processor_however_the_threads_are_timed(box, flags):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    slowly = [
        "strace",
        "-f",
        "-o/dev/null",
        "-etrace=sched_getaffinity",
        "-einject=sched_getaffinity:delay_exit=100000",
    ]
    command = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    done = box.call(*slowly, box.binary, "run", "--backend", "native", *flags, "--", *command)
    assert done.stdout == box.call(*command).stdout != b"", done
