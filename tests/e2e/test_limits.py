"""Limits hold and name themselves. Root gets cgroups on most machines and other users the watchdog, so run both."""

import os
import random
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from waiting import wait_until

MIB = 1 << 20
TOUCH = "\nfor i in range(0, len(b), 4096): b[i] = 1"
FILL = "\nfor _ in range(192): os.write(f, bytes(1 << 20))"
HOGS = {
    "private": "b = bytearray(192 << 20)" + TOUCH,
    "shared": "b = mmap.mmap(-1, 192 << 20)" + TOUCH,
    "memfd": "f = os.memfd_create('hog')" + FILL,
    "dev-shm": "b = b'x' * (48 << 20)\nopen('/dev/shm/hog', 'wb', 0).write(b)",
    "detached-segments": "import ctypes; c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p\n"
    "for _ in range(12): p = c.shmat(c.shmget(0, 16 << 20, 0o600), 0, 0); ctypes.memset(p, 1, 16 << 20); "
    "c.shmdt(ctypes.c_void_p(p))",
    "many": "os.fork(); os.fork()\nb = bytearray(48 << 20)" + TOUCH,
}


def python(box, code):
    """A command that runs `code` without screening having a say."""
    box.write("job.dat", "import mmap, os, threading, time\n" + code)
    box.write("Makefile", "all:\n\t@exec /usr/bin/python3 job.dat\n")
    return "make -s"


def limits(box, lines):
    return box.policy("[limits]\n" + lines)


def run_cgroups():
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return {made for _, name, path in entries for made in Path(f"/sys/fs/cgroup/{name}{path}").glob("stockade-*")}


def test_every_run_reports_what_it_used(box):
    result = box.run(python(box, "b = b'x' * (64 << 20)\nwhile time.process_time() < 0.2: pass"))
    assert (result["status"], result["limit"]) == ("exited", None)
    assert result["usage"]["wall_ms"] >= 190
    assert result["usage"]["cpu_ms"] >= 190
    assert 64 * MIB < result["usage"]["peak_memory"] < 128 * MIB


@pytest.mark.parametrize("hog", HOGS)
def test_memory_of_every_kind_counts(box, hog):
    command = python(box, HOGS[hog] + "\ntime.sleep(float(os.environ['HOLD'])); print('full')")
    assert "full" in box.run(command, "--memory", "1GiB", "--env", "HOLD=0.1")["stdout"]
    result = box.run(command, "--memory", "80MiB", "--env", "HOLD=30")
    assert (result["status"], result["limit"], result["stdout"]) == ("limit", "memory", "")
    assert result["process_status"] == 137


@pytest.mark.parametrize(
    "code",
    [
        "b = b'x' * (64 << 20); os.fork(); os.fork()",
        "f = os.memfd_create('m'); os.ftruncate(f, 64 << 20); b = mmap.mmap(f, 0)" + TOUCH,
        "f = open('/dev/shm/m', 'w+b'); f.truncate(64 << 20); b = mmap.mmap(f.fileno(), 0)" + TOUCH,
        "b = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE)",
    ],
    ids=["forked", "mapped-memfd", "mapped-shm", "reserved"],
)
def test_a_page_counts_once_and_only_when_used(box, code):
    result = box.run(python(box, code + "\ntime.sleep(0.3)"), "--memory", "110MiB")
    assert (result["status"], result["exit_code"]) == ("exited", 0), result


@pytest.mark.parametrize("command", ["node -e 'console.log(1)'", "java -version", "go version"])
def test_runtimes_that_reserve_much_still_start(box, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    result = box.run(command, "--memory", "256MiB", "--max-procs", "512")
    assert (result["status"], result["exit_code"]) == ("exited", 0), result


def test_processes_are_counted_exactly(box):
    command = "sleep 0.3 & sleep 0.3 & sleep 0.3 & wait; echo all"
    assert box.run(command, "--max-procs", "4")["stdout"] == "all\n"
    result = box.run(command.replace("0.3", "30"), "--max-procs", "3")
    assert (result["status"], result["limit"], result["stdout"]) == ("limit", "processes", "")


@pytest.mark.parametrize(
    "start", ["os.fork() or time.sleep(30) or os._exit(0)", "threading.Thread(target=time.sleep, args=[30]).start()"]
)
def test_a_flood_of_tasks_is_ended(box, start):
    # It stays after a refusal, or a warden without a cgroup might not see it in time.
    flood = f"try:\n    for _ in range(100): {start}\nfinally:\n    time.sleep(30)"
    result = box.run(python(box, flood), "--max-procs", "16")
    assert (result["status"], result["limit"]) == ("limit", "processes")


def test_cpu_time_adds_up_over_processes(box):
    flags = limits(box, 'cpu = "400ms"')
    assert box.run("sleep 0.6", *flags)["status"] == "exited"
    result = box.run("for i in {1..5000}; do (for j in {1..9999}; do :; done); done", *flags)
    assert (result["status"], result["limit"]) == ("limit", "cpu")
    assert result["usage"]["cpu_ms"] >= 400


def test_limits_hold_without_namespaces(box):
    landlock = ("--backend", "landlock")
    assert box.run("sleep 0.1 & wait", *landlock, "--max-procs", "2", "--memory", "80MiB")["status"] == "exited"
    orphans = "for i in {1..20}; do (setsid sleep 30 &); done; sleep 30"
    assert box.run(orphans, *landlock, "--max-procs", "8")["limit"] == "processes"
    assert (
        box.run(python(box, HOGS["shared"] + "\ntime.sleep(30)"), *landlock, "--memory", "80MiB")["limit"] == "memory"
    )


def test_a_file_stops_at_its_limit(box):
    result = box.run("head -c 2M /dev/zero > big", *limits(box, 'file_size = "1MiB"'))
    assert (result["status"], result["limit"]) == ("limit", "file_size")
    assert (box.workspace / "big").stat().st_size == MIB


def test_a_limited_tmp_is_fresh_and_shared_with_var_tmp(box):
    box.run("echo 'sudo id' > /tmp/old.sh; touch /var/tmp/old")
    assert box.check("bash /tmp/old.sh")["verdict"] == "deny"
    flags = limits(box, 'tmp = "4MiB"')
    assert box.check("bash /tmp/old.sh", *flags)["verdict"] != "deny"
    result = box.run("find /tmp /var/tmp -mindepth 1; head -c 3M /dev/zero > /tmp/a; ls /var/tmp", *flags)
    assert (result["status"], result["exit_code"], result["stdout"]) == ("exited", 0, "")
    result = box.run("head -c 3M /dev/zero > /tmp/a && cp /tmp/a /var/tmp/b", *flags, "--approve", "all")
    assert (result["status"], result["limit"]) == ("limit", "tmp")
    assert box.run("ls /tmp")["stdout"] == "old.sh\n"


def test_a_limit_on_the_hosts_tmp_is_refused(box):
    result = box.run("touch ran", *limits(box, 'tmp = "4MiB"'), "--allow-read", "/tmp")
    assert result["status"] == "error"
    assert "limits.tmp" in result["error"]
    assert not (box.workspace / "ran").exists()


def test_the_message_says_how_to_raise_the_limit(box):
    done = box.stockade("run", "--max-procs", "2", "-c", "exec 2>&-; sleep 30 & sleep 30 & wait")
    assert done.returncode == 137
    assert b"limit of 2 processes and threads; raise it with --max-procs or limits.processes" in done.stderr


def test_resources_are_guaranteed_only_in_a_cgroup(box):
    required = box.policy('[sandbox]\nrequire = ["resources"]')
    assert "limits.memory" in box.run("true", *required)["error"]
    both = ("--memory", "64MiB", "--max-procs", "8")
    result = box.run("cat /proc/self/cgroup", *both)
    is_guaranteed = "resources" in result["sandbox"]["guarantees"]
    assert is_guaranteed <= ("stockade-" in result["stdout"])
    assert box.run("true", *both, *required)["status"] == ("exited" if is_guaranteed else "error")


def test_limits_hold_while_stockade_is_stopped(box):
    os.mkfifo(box.workspace / "alive")
    code = "alive = open('alive', 'w'); print(flush=True); input()\n" + HOGS["private"] + "\ntime.sleep(30)"
    alive = os.open(box.workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    run = box.spawn(box.binary, "run", "--memory", "80MiB", "-c", python(box, code), **pipes)
    run.stdout.readline()
    run.send_signal(signal.SIGSTOP)
    run.stdin.write(b"\n")
    has_died = select.select([alive], [], [], 20)[0]
    run.send_signal(signal.SIGCONT)
    os.close(alive)
    assert has_died
    assert run.wait() == 137


def test_no_cgroup_outlives_a_killed_stockade(box):
    flags = ("--memory", "64MiB", "--max-procs", "8", *limits(box, 'cpu = "1m"'))
    if "stockade-" not in box.run("cat /proc/self/cgroup", *flags)["stdout"]:
        pytest.skip("this user cannot make a cgroup here")
    before = run_cgroups()
    delays = random.Random(4)
    for _ in range(200):
        run = box.spawn(box.binary, "run", *flags, "-c", "sleep 30 & sleep 30")
        time.sleep(delays.uniform(0, 0.2) ** 2)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    wait_until(lambda: run_cgroups() <= before)


def test_file_size_holds_for_a_file_that_takes_both_streams(box):
    argv = [box.binary, "run", *box.policy('[limits]\nfile_size = "4KiB"'), "-c", "seq 10000"]
    with (box.home / "log").open("wb") as log:
        assert box.spawn(*argv, stdout=log, stderr=log).wait() == 153
    assert (box.home / "log").read_bytes().index(b"stockade:") == 4096
