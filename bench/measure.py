"""Times commands against each other, and finds their peak memory."""

import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

WARM_UP_ROUNDS = 5

Argv = Sequence[str]


@dataclass(frozen=True)
class Stage:
    """Where the commands run."""

    binary: str
    workspace: Path
    env: Mapping[str, str]


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: Argv
    peer_name: str
    peer: Argv


@dataclass(frozen=True)
class Figures:
    median_ms: float
    peak_mib: float


def call(stage: Stage, argv: Argv) -> None:
    """Raises if the command fails, since a quick failure would pass for speed."""
    null = subprocess.DEVNULL
    subprocess.run(argv, cwd=stage.workspace, env=stage.env, stdin=null, stdout=null, check=True)


def elapsed_ms(stage: Stage, argv: Argv) -> float:
    start = time.perf_counter()
    call(stage, argv)
    return (time.perf_counter() - start) * 1000


def peak_mib(stage: Stage, argv: Argv) -> float:
    """That of the largest process. Through GNU time, as a direct child's figure would start at this interpreter's."""
    report = stage.workspace.parent / "peak"
    call(stage, ["time", "--format=%M", f"--output={report}", *argv])
    return int(report.read_text()) / 1024


def measure(stage: Stage, comparison: Comparison, rounds: int) -> tuple[Figures, Figures]:
    """Ours and the peer's. They take turns, so that noise hits both."""
    commands = (comparison.ours, comparison.peer)
    samples = [[elapsed_ms(stage, argv) for argv in commands] for _ in range(WARM_UP_ROUNDS + rounds)]
    medians = [statistics.median(times) for times in zip(*samples[WARM_UP_ROUNDS:], strict=True)]
    return Figures(medians[0], peak_mib(stage, commands[0])), Figures(medians[1], peak_mib(stage, commands[1]))
