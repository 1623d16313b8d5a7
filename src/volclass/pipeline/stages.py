"""The stages of dvc.yaml, each a function that its command names.

Each imports only what it needs, since every stage is a process of its own.
"""

import os

from volclass.core.errors import InputError
from volclass.core.parallel import CLUSTER, Cluster
from volclass.datasets import open_dataset
from volclass.models import trained_models
from volclass.pipeline.folder import Project


def run_stage(project: Project, stage: str, *names: str) -> None:
    """On the Dask cluster that the environment names, if any. That changes no result."""
    if stage not in globals():
        raise InputError(f"There is no stage {stage}. `volclass init --update` renews dvc.yaml.")
    cluster = None
    if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
        sets = [entry for name, entry in project.params.data_sets.items() if name in names]
        inputs = (project.input_path(path) for entry in sets for path in entry.inputs)
        cluster = Cluster(address, tuple(path for path in inputs if path.exists()))
    token = CLUSTER.set(cluster)
    try:
        globals()[stage](project, *names)
    finally:
        CLUSTER.reset(token)


def check(project: Project) -> None:
    from volclass.pipeline.check import check_project

    check_project(project)


def demo(project: Project, name: str) -> None:
    from volclass.demo.inputs import write_inputs

    write_inputs(project, name)


def demo_ratings(project: Project, name: str) -> None:
    from volclass.demo.inputs import write_ratings

    write_ratings(project, name)


def download_events(project: Project, name: str) -> None:
    from volclass.datasets.downloads import fetch_events

    fetch_events(project, name)


def download_stations(project: Project, name: str) -> None:
    from volclass.datasets.downloads import fetch_stations

    fetch_stations(project, name)


def download_waveforms(project: Project, name: str) -> None:
    from volclass.datasets.downloads import fetch_waveforms

    fetch_waveforms(project, name)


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


def batches(project: Project, name: str) -> None:
    from volclass.survey.batches import propose_batches

    propose_batches(project, name)


def ratings(project: Project, name: str) -> None:
    from volclass.datasets.studies import check_ratings

    check_ratings(project, name)


def agreement(project: Project, name: str) -> None:
    from volclass.datasets.studies import measure_agreement

    measure_agreement(project, name)


def soft_labels(project: Project, name: str) -> None:
    from volclass.datasets.studies import make_soft_labels

    make_soft_labels(project, name)


def split(project: Project, name: str) -> None:
    from volclass.datasets.splitting import split_items

    split_items(open_dataset(project, name), has_models=bool(trained_models(project, name)))


def train(project: Project, name: str, model: str) -> None:
    from volclass.models.training import train_model

    train_model(open_dataset(project, name), model)


def figures(project: Project, name: str) -> None:
    from volclass.report.model_sections import draw_figures

    draw_figures(project, name)


def comparison(project: Project, name: str) -> None:
    from volclass.models.algorithm_comparison import compare_algorithms

    compare_algorithms(project, name)


def label_trial(project: Project, name: str) -> None:
    from volclass.models.label_trial import try_labels

    try_labels(project, name)


def publish(project: Project) -> None:
    from volclass.registry.publishing import publish_models

    publish_models(project)


def classify(project: Project, name: str) -> None:
    from volclass.registry.champions import classify_catalogue

    classify_catalogue(project, name)


def report(project: Project) -> None:
    from volclass.report.project_report import write_report

    write_report(project)
