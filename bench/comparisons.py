"""What is measured. A new benchmark is one more entry."""

from .measure import Comparison, Stage

TYPICAL_COMMAND = "cd src && grep -rn 'TODO' . | sort | head -20 && git status --short"


def comparisons(stage: Stage) -> list[Comparison]:
    workspace = str(stage.workspace)
    bubblewrap = [
        *("bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
        *("--bind", workspace, workspace, "--unshare-all", "--die-with-parent", "--new-session"),
    ]
    return [
        Comparison("run", [stage.binary, "run", "--", "/bin/true"], "bubblewrap", [*bubblewrap, "/bin/true"]),
        Comparison("check", [stage.binary, "check", "-c", TYPICAL_COMMAND], "/bin/true", ["/bin/true"]),
    ]
