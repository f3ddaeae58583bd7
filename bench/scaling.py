"""How `check` grows with the size of the code, and what one command costs in a batch.

Run it as `scripts/bench scaling`. It prints Markdown tables. Nothing that is screened is run.
"""

import argparse
import itertools
import json
import os
import platform
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .__main__ import make_stage
from .measure import Argv, Stage

SMALL, LARGE = 100 << 10, 1 << 20
VERDICT_STATUSES = (0, 1, 3)
GENERATED_COMMANDS = 5000
SPAWNS = 100


@dataclass(frozen=True)
class Shape:
    """Code of any size: `piece` repeats, with `@` counting up, between `head` and `tail`."""

    language: str
    piece: str
    head: str = ""
    tail: str = "\n"

    def text(self, size: int) -> str:
        room = size - len(self.head) - len(self.tail)
        pieces = []
        for number in itertools.count():
            piece = self.piece.replace("@", str(number))
            if (room := room - len(piece)) < 0:
                break
            pieces.append(piece)
        return self.head + "".join(pieces) + self.tail


SHAPES: Mapping[str, Shape] = {
    "pipelines": Shape("bash", "grep -n 'TODO @' src/file@.c | sort | head -5\n"),
    "variables and branches": Shape("bash", 'v@=out@; if [ -f "$v@" ]; then cat "$v@"; else touch "$v@"; fi\n'),
    "functions": Shape("bash", 'f@() { local name="$1"; echo "$name" > "log@.txt"; }\nf@ word\n'),
    "one && chain": Shape("bash", " && echo step @", head="true"),
    "one command's words": Shape("bash", " file@.txt", head="ls"),
    "one heredoc": Shape("bash", "line @ of $HOME\n", head="cat > notes.txt <<EOF\n", tail="EOF\n"),
    "a finding on each line": Shape("bash", "rm -rf src/part@\n"),
    "statements": Shape("python", "v@ = math.sqrt(@) + len(str(@))\n", head="import math\n"),
    "functions and files": Shape("python", "def f@(name):\n    return open(name).read()\nf@('data@.txt')\n"),
    "one list": Shape("python", "    {'id': @, 'name': 'row @'},\n", head="rows = [\n", tail="]\n"),
}

TYPICAL_COMMANDS = (
    "ls -la src/part@",
    "cd src && grep -rn 'name@' . | head -20",
    "sed -n '@,+40p' src/main.py",
    "git status --short && git diff --stat",
    "git add -A && git commit -m 'Fix case @'",
    "python3 -m pytest tests/test_@.py -x -q 2>&1 | tail -20",
    "find . -name '*.py' -not -path './build/*' | xargs wc -l",
    "cat > /tmp/try@.py <<'EOF'\nimport json\nprint(json.load(open('data.json')))\nEOF\npython3 /tmp/try@.py",
    'for f in a b c; do cp "src/$f.txt" "build/$f@.txt"; done',
    "rm -rf build && mkdir build && make -j2",
)


@dataclass(frozen=True)
class Cost:
    ms: float
    mib: float
    is_complete: bool
    """False if screening reached its limit of work before the end of the code."""

    def __str__(self) -> str:
        return f"{self.ms:.0f} ms, {self.mib:.0f} MiB" + ("" if self.is_complete else ", unparsed")


def children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def screen(stage: Stage, argv: Argv, source: Path) -> tuple[float, bytes]:
    """The milliseconds of CPU that it took, and the output. Raises for an error, which would pass for speed."""
    with source.open("rb") as stdin, tempfile.TemporaryFile() as stdout:
        start = children_cpu_ms()
        done = subprocess.run(argv, cwd=stage.workspace, env=stage.env, stdin=stdin, stdout=stdout, check=False)
        elapsed = children_cpu_ms() - start
        if done.returncode not in VERDICT_STATUSES:
            raise subprocess.CalledProcessError(done.returncode, argv)
        stdout.seek(0)
        return elapsed, stdout.read()


def cost_of(stage: Stage, shape: Shape, size: int, rounds: int) -> Cost:
    """The best time of `rounds`, and the peak memory."""
    source, report = stage.workspace.parent / "code", stage.workspace.parent / "peak"
    source.write_text(shape.text(size))
    argv = [stage.binary, "check", "--lang", shape.language, "-"]
    _, output = screen(stage, ["time", "--quiet", "--format=%M", f"--output={report}", *argv], source)
    best = min(screen(stage, argv, source)[0] for _ in range(rounds))
    return Cost(best, int(report.read_text()) / 1024, b".unparsed]" not in output)


def print_growth(stage: Stage, rounds: int) -> None:
    print(f"| Code | 100 KiB | 1 MiB ({LARGE / SMALL:.1f}x) | Time | Memory |\n| --- | --- | --- | --- | --- |")
    for name, shape in SHAPES.items():
        small, large = (cost_of(stage, shape, size, rounds) for size in (SMALL, LARGE))
        growth = f"{large.ms / small.ms:.1f}x | {large.mib / small.mib:.1f}x"
        print(f"| {shape.language}: {name} | {small} | {large} | {growth} |", flush=True)


def generate_commands(path: Path) -> Path:
    numbered = enumerate(itertools.islice(itertools.cycle(TYPICAL_COMMANDS), GENERATED_COMMANDS))
    path.write_text("".join(json.dumps({"code": code.replace("@", str(number))}) + "\n" for number, code in numbered))
    return path


def print_batch(stage: Stage, commands: Path, rounds: int) -> None:
    ours, spawns = [], []
    for _ in range(rounds):
        elapsed, output = screen(stage, [stage.binary, "check", "--batch"], commands)
        answers = [json.loads(line) for line in output.splitlines()]
        if not (screened := sum("verdict" in answer for answer in answers)):
            raise RuntimeError(f"no line of {commands} was screened")
        ours.append(elapsed / screened)
        spawns.append(statistics.median(screen(stage, ["/bin/true"], commands)[0] for _ in range(SPAWNS)))
    print("| Commands | `check --batch`, each | Spawning `/bin/true` | Ratio |\n| --- | --- | --- | --- |")
    print(f"| {screened} | {min(ours):.3f} ms | {min(spawns):.3f} ms | {min(ours) / min(spawns):.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench scaling", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--commands", type=Path, help="input for `check --batch` (default: generated commands)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds has to be at least 1")
    if arguments.commands and not arguments.commands.is_file():
        parser.error(f"{arguments.commands} is not a file")

    with tempfile.TemporaryDirectory(prefix="stockade-bench-", dir=Path.home()) as home:
        stage = make_stage(Path(home).resolve())
        print(f"CPU time, best of {arguments.rounds} rounds; Linux {platform.release()}, {os.cpu_count()} cores.\n")
        print_growth(stage, arguments.rounds)
        print()
        print_batch(stage, arguments.commands or generate_commands(Path(home) / "commands.jsonl"), arguments.rounds)


if __name__ == "__main__":
    main()
