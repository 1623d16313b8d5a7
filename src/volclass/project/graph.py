"""DVC's graph, for a flow to run. It is read through DVC's commands, which are its public API."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from graphlib import TopologicalSorter
from pathlib import Path

from volclass.core.errors import InputError

_DVC = (sys.executable, "-m", "dvc", "--wait-for-lock")
# DVC says these after every stage.
_ADVICE = (
    *("To track the changes", "git add ", "To enable auto staging", "dvc config core.autostage"),
    *("Use `dvc push`", "Updating lock file", "Generating lock file", "Data and pipelines are up"),
    "> volclass stage",
)


def stage_graph(root: Path) -> dict[str, set[str]]:
    """The stages that each one waits for, with every stage after those.

    The summary is left out, since whoever starts the flow prints it after the flow's log.
    """
    graph = TopologicalSorter[str]()
    edges = re.findall(r'^"(.+)" -> "(.+)";$', _ask(root, "dag", "--dot"), re.M)
    waits: dict[str, set[str]] = {name: set() for edge in edges for name in edge}
    for before, after in edges:
        # A .dvc file stands for data, and has nothing to run.
        if not before.endswith(".dvc") and after != "summary":
            waits[after].add(before)
            graph.add(after, before)
    return {name: waits[name] for name in graph.static_order()}


def stale_stages(root: Path) -> set[str]:
    """Those that DVC would run if nothing before them changed."""
    return set(json.loads(_ask(root, "status", "--json")))


def reproduce_stage(root: Path, name: str, log: Callable[[str], None]) -> bool:
    """Have DVC run one stage if it is stale, passing on what it prints. True if it succeeds."""
    command = [*_DVC, "repro", "--single-item", name]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if not line.strip().startswith(_ADVICE):
                log(line)
    return process.returncode == 0


def _ask(root: Path, *arguments: str) -> str:
    done = subprocess.run([*_DVC, *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"DVC: {done.stderr.strip()}")
    return done.stdout
