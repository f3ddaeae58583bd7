"""Finds which of a program's functions a command calls, with a breakpoint on each. For x86-64, and for root."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .measure import Argv, Stage

BREAKPOINT = 0xCC
PTRACE_TRACEME, PTRACE_PEEKUSER, PTRACE_POKEUSER, PTRACE_CONT, PTRACE_SETOPTIONS = 0, 3, 6, 7, 0x4200
PTRACE_SEIZE = 0x4206
FOLLOW_FORK_VFORK_CLONE_AND_EXEC = 0x1E
INSTRUCTION_POINTER = 16 * 8  # Its offset in `struct user`.
ALL_CHILDREN = 0x40000000  # __WALL

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long] * 4
ptrace.restype = ctypes.c_long


def function_addresses(binary: str) -> set[int]:
    """In the code of a PIE, these are also offsets in the file."""
    table = subprocess.run(["readelf", "--syms", "--wide", binary], capture_output=True, text=True, check=True).stdout
    rows = (line.split() for line in table.splitlines())
    return {int(row[1], 16) for row in rows if len(row) > 7 and row[3] in ("FUNC", "IFUNC") and row[6].isdigit()}


def load_address(pid: int, program: Path) -> int:
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return next(int(line.split("-")[0], 16) for line in mappings if line.endswith(str(program)))


def trapped_threads(stage: Stage, argv: Argv, stdin: str) -> Iterator[int]:
    """Runs the command, and gives each thread that has stopped at a breakpoint."""
    first = os.fork()
    if first == 0:
        os.chdir(stage.workspace)
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        ptrace(PTRACE_TRACEME, 0, 0, 0)
        os.execve(argv[0], list(argv), stage.env)
    os.waitpid(first, 0)
    ptrace(PTRACE_SETOPTIONS, first, 0, FOLLOW_FORK_VFORK_CLONE_AND_EXEC)
    ptrace(PTRACE_CONT, first, 0, 0)
    while True:
        try:
            thread, status = os.waitpid(-1, ALL_CHILDREN)
        except ChildProcessError:
            return
        if not os.WIFSTOPPED(status):
            if thread == first and status != 0:
                raise RuntimeError(f"{argv} failed")
            continue
        if status >> 8 == signal.SIGTRAP:
            yield thread
        cause = os.WSTOPSIG(status)
        ptrace(PTRACE_CONT, thread, 0, 0 if cause in (signal.SIGTRAP, signal.SIGSTOP) else cause)


def step_back(thread: int, program: Path, original: bytes) -> int:
    """Takes away the breakpoint at which the thread has stopped, and returns its address."""
    place: int = ptrace(PTRACE_PEEKUSER, thread, INSTRUCTION_POINTER, 0) - 1
    address = place - load_address(thread, program)
    with open(f"/proc/{thread}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), original[address : address + 1], place)
    ptrace(PTRACE_POKEUSER, thread, INSTRUCTION_POINTER, place)
    return address


def called_functions(stage: Stage, arguments: Argv, stdin: str = os.devnull) -> tuple[set[int], set[int]]:
    """Their addresses: those that the first thread calls, and those that the others and the launcher do."""
    original = Path(stage.binary).read_bytes()
    patched = bytearray(original)
    for address in function_addresses(stage.binary):
        patched[address] = BREAKPOINT
    program = stage.workspace.parent / "traced"
    program.write_bytes(patched)
    program.chmod(0o700)

    by_thread: dict[int, set[int]] = {}
    for thread in trapped_threads(stage, [str(program), *arguments], stdin):
        by_thread.setdefault(thread, set()).add(step_back(thread, program, original))
    first, *others = by_thread.values()
    return first, set[int]().union(*others)


def functions_called_during(action: Callable[[], object], pid: int, program: Path) -> set[int]:
    """The same for a process that is running, and goes on afterwards."""
    original, start = program.read_bytes(), load_address(pid, program)
    addresses, called = function_addresses(str(program)), set()

    def trace() -> None:
        threads = [int(name) for name in os.listdir(f"/proc/{pid}/task")]
        for thread in threads:
            ptrace(PTRACE_SEIZE, thread, 0, 0)
        with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory, ThreadPoolExecutor(1) as caller:
            for address in addresses:
                os.pwrite(memory.fileno(), bytes([BREAKPOINT]), start + address)
            acting = caller.submit(action)
            while not acting.done():
                serve(threads)
            for address in addresses:
                os.pwrite(memory.fileno(), original[address : address + 1], start + address)
            time.sleep(0.1)
            serve(threads)
            acting.result()

    def serve(threads: list[int]) -> None:
        for thread in threads:
            if os.waitpid(thread, ALL_CHILDREN | os.WNOHANG)[0]:
                called.add(step_back(thread, program, original))
                ptrace(PTRACE_CONT, thread, 0, 0)

    with ThreadPoolExecutor(1) as tracer:  # The tracing ends with its thread.
        tracer.submit(trace).result()
    return called
