"""DVC's graph, for a flow to run."""

import subprocess
import sys
from collections.abc import Callable
from graphlib import TopologicalSorter
from pathlib import Path

from dvc.repo import Repo

# DVC says these after every stage.
_ADVICE = (
    *("To track the changes", "git add ", "To enable auto staging", "dvc config core.autostage"),
    *("Use `dvc push`", "Updating lock file", "Generating lock file", "Data and pipelines are up"),
    "> volclass stage",
)


def stage_graph(root: Path) -> dict[str, set[str]]:
    """The stages that each one waits for, with every stage after those.

    `dvc repro` validates all inputs before it trains by going down dvc.yaml in order. A parallel
    run has no order, so here a stage that makes a model also waits for each that validates.
    """
    with Repo(str(root)) as repo:
        graph = repo.index.graph
        stages = [stage for stage in graph if stage.cmd]
        waits = {s.name: {up.name for up in graph.successors(s) if up.cmd} for s in stages}
    guards = {s.name for s in stages if any(_within(d.def_path, "expectations") for d in s.deps)}
    for stage in stages:
        if any(_within(out.def_path, "models") for out in stage.outs):
            waits[stage.name] |= guards
    return {name: waits[name] for name in TopologicalSorter(waits).static_order()}


def stale_stages(root: Path) -> set[str]:
    """Those that DVC would run if nothing before them changed."""
    with Repo(str(root), _wait_for_lock=True) as repo:
        return {address.rpartition(":")[2] for address in repo.status()}


def reproduce_stage(root: Path, name: str, log: Callable[[str], None]) -> bool:
    """Have DVC run one stage if it is stale, passing on what it prints. True if it succeeds."""
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "--single-item", name]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if not line.strip().startswith(_ADVICE):
                log(line)
    return process.returncode == 0


def _within(path: str, folder: str) -> bool:
    return Path(path).parts[0] == folder
