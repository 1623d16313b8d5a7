"""The stages of dvc.yaml, each a function of the project and of the names in its command."""

import os
from pkgutil import resolve_name

from volclass.core.errors import InputError
from volclass.core.parallel import CLUSTER, Cluster
from volclass.datasets import open_dataset
from volclass.models import trained_models
from volclass.pipeline.folder import Project
from volclass.pipeline.validation import keeping_results

STAGES = {
    "check": "volclass.pipeline.check:check_project",
    "demo": "volclass.demo.inputs:write_inputs",
    "demo_ratings": "volclass.demo.inputs:write_ratings",
    "download_events": "volclass.datasets.downloads:fetch_events",
    "download_stations": "volclass.datasets.downloads:fetch_stations",
    "download_waveforms": "volclass.datasets.downloads:fetch_waveforms",
    "catalogue": "volclass.pipeline.stages:catalogue",
    "windows": "volclass.pipeline.stages:windows",
    "ash_index": "volclass.pipeline.stages:ash_index",
    "features": "volclass.pipeline.stages:features",
    "batches": "volclass.survey.batches:propose_batches",
    "ratings": "volclass.datasets.studies:check_ratings",
    "agreement": "volclass.datasets.studies:measure_agreement",
    "soft_labels": "volclass.datasets.studies:make_soft_labels",
    "validated": "volclass.pipeline.validation:open_gate",
    "split": "volclass.pipeline.stages:split",
    "train": "volclass.pipeline.stages:train",
    "figures": "volclass.report.model_plots:draw_figures",
    "comparison": "volclass.models.algorithm_comparison:compare_algorithms",
    "label_trial": "volclass.models.label_trial:try_labels",
    "publish": "volclass.registry.publishing:publish_models",
    "classify": "volclass.registry.classified_catalogue:classify_catalogue",
    "report": "volclass.report.project_report:write_report",
    "summary": "volclass.report.summary:show_summary",
}
"""Each is imported only when it runs, since every stage is a process of its own."""


def run_stage(project: Project, stage: str, *names: str) -> None:
    """On the Dask cluster that the environment names, if any. That changes no result."""
    if stage not in STAGES:
        raise InputError(f"There is no stage {stage}. `volclass init --update` renews dvc.yaml.")
    cluster = None
    if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
        sets = [entry for name, entry in project.params.data_sets.items() if name in names]
        inputs = (project.input_path(path) for entry in sets for path in entry.inputs)
        cluster = Cluster(address, tuple(path for path in inputs if path.exists()))
    token = CLUSTER.set(cluster)
    try:
        with keeping_results(project, stage, *names[:1]):
            resolve_name(STAGES[stage])(project, *names)
    finally:
        CLUSTER.reset(token)


def catalogue(project: Project, name: str) -> None:
    from volclass.datasets.catalogued import CataloguedEvents

    CataloguedEvents.of(project, name).check_catalogue()


def windows(project: Project, name: str) -> None:
    from volclass.datasets.catalogued import CataloguedEvents

    CataloguedEvents.of(project, name).cut_windows()


def ash_index(project: Project, name: str) -> None:
    from volclass.datasets.ash import AshPictures

    AshPictures.of(project, name).list_pictures()


def features(project: Project, name: str) -> None:
    open_dataset(project, name).measure()


def split(project: Project, name: str) -> None:
    from volclass.datasets.splitting import split_items

    split_items(open_dataset(project, name), has_models=bool(trained_models(project, name)))


def train(project: Project, name: str, *models: str) -> None:
    from volclass.models.training import train_model

    for model in models:
        train_model(open_dataset(project, name), model)
