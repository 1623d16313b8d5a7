"""Starting one stage of dvc.yaml."""

import os
from importlib import import_module

from volclass.core.cluster import Cluster
from volclass.core.parallel import CLUSTER
from volclass.pipeline.project import Project


def run_stage(project: Project, stage: str, *names: str) -> None:
    """On the Dask cluster that the environment names, if any. That changes no result."""
    cluster = None
    if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
        sets = [entry for name, entry in project.params.data_sets.items() if name in names]
        inputs = (project.input_path(path) for entry in sets for path in entry.inputs)
        cluster = Cluster(address, tuple(path for path in inputs if path.exists()))
    token = CLUSTER.set(cluster)
    try:
        import_module(f"volclass.pipeline.stages.{stage}").run(project, *names)
    finally:
        CLUSTER.reset(token)
