"""Rewrites cmake/hot_code.ld with the code that everyday commands run, so that the linker puts it in one piece."""

import argparse
import bisect
import os
import platform
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

from stockade import Session

from .measure import DEFAULT_BINARY, Stage, call, make_stage
from .sessions import children
from .start_up import CHECK, HOOK, RUN, TYPICAL_COMMAND, write_event
from .tracing import called_functions, functions_called_during

SCRIPT = Path(__file__).resolve().parents[1] / "cmake/hot_code.ld"
TEMPLATE = """\
/* Written by `scripts/bench order`. The code that everyday commands run, in one piece: each 64 KiB that a process
   touches costs it a page fault. A name that is out of date is ignored. */
SECTIONS {{
    .hot_code : {{
*crt1.o(.text)
*crtbeginS.o(.text)
*(.text.startup .text.startup.*)

{}
    }}
}} INSERT BEFORE .text;
"""
NESTED_CHECK = ("check", "-c", 'for name in *.c; do wc -l "$name"; done')  # Only such code needs tree-sitter.
CODE_SECTION = re.compile(r"^ (\.text\S*)\s+0x(\w+) +0x(\w+) (\S+)$", re.MULTILINE)


def pattern_for(section: str, source: str) -> str:
    """A library that was not compiled with a section for each function is named by its member."""
    member = re.fullmatch(r".*/(\S+\.a)\((\S+)\)", source)
    if member and re.fullmatch(r"\.text(\.(unlikely|startup|avx\w*|evex\w*|sse[\w.]*|ssse3))?", section):
        return f"*{member[1]}:{member[2]}({section})"
    return f"*({section})"


def code_sections(link_map: str) -> list[tuple[int, int, str]]:
    """The start, end and pattern of each, in order."""
    found = CODE_SECTION.findall(link_map.partition("Linker script and memory map")[2])
    spans = ((int(start, 16), int(size, 16), pattern_for(name, source)) for name, start, size, source in found)
    return sorted((start, start + size, pattern) for start, size, pattern in spans if size > 0)


def patterns_at(addresses: Iterable[int], sections: list[tuple[int, int, str]]) -> set[str]:
    nearest = ((at, sections[bisect.bisect(sections, (at + 1,)) - 1]) for at in addresses)
    return {pattern for at, (start, end, pattern) in nearest if start <= at < end} - {"*(.text)"}


def everyday_functions(stage: Stage) -> Iterator[set[int]]:
    """One set for each kind of process. The launcher's comes first: it is the smallest, and is mapped anew."""
    run, launcher = called_functions(stage, RUN)
    check, _ = called_functions(stage, CHECK)
    yield from (launcher, run & check, run, check)
    yield called_functions(stage, HOOK, str(write_event(stage, TYPICAL_COMMAND)))[0]
    for arguments in (("run", "--json", "-c", f"{TYPICAL_COMMAND} || true"), NESTED_CHECK):
        yield set[int]().union(*called_functions(stage, arguments))


def warm_call_functions(stage: Stage) -> Iterator[set[int]]:
    """Those of a Python call in a session, and then of a shell call."""
    environment = {**stage.env, "STOCKADE_BIN": stage.binary}
    with mock.patch.dict(os.environ, environment, clear=True), Session(stage.workspace) as session:
        [server] = children(os.getpid())
        for action in (partial(session.python, "1 + 1"), partial(session.run, "echo hi")):
            for _ in range(100):
                action()
            yield functions_called_during(action, server, Path(stage.binary).resolve())


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench order", description=__doc__)
    parser.parse_args()
    if os.geteuid() != 0 or platform.machine() != "x86_64":
        parser.error("tracing the sandbox's first process takes root, on x86-64")

    sections = code_sections(DEFAULT_BINARY.with_suffix(".map").read_text())
    with tempfile.TemporaryDirectory(prefix="stockade-bench-", dir=Path.home()) as home:
        stage = make_stage(Path(home).resolve())
        call(stage, [stage.binary, *RUN])  # The first run makes the private folders.
        uses = [patterns_at(called, sections) for called in everyday_functions(stage)]
        in_python, in_bash = (patterns_at(called, sections) for called in warm_call_functions(stage))

    # A warm call pays for each 4 KiB, in the TLB, so its code is kept together within each group.
    uses += [in_python, in_bash]
    groups = [used.difference(*uses[:index]) for index, used in enumerate(uses)]
    parts = [
        part
        for group in groups
        for part in (group & in_python, group & in_bash - in_python, group - in_python - in_bash)
        if part
    ]
    SCRIPT.write_text(TEMPLATE.format("\n\n".join("\n".join(sorted(part)) for part in parts)))


if __name__ == "__main__":
    main()
