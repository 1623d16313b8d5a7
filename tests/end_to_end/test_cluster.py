"""The stages on a Dask scheduler with two worker processes."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Client

from tests.end_to_end.processes import free_port, running, wait_until
from tests.seismic.detection.records import network, stream, write_sds
from volclass.api import seismic
from volclass.api.project import init
from volclass.core.errors import InputError
from volclass.core.files import folder_hashes
from volclass.core.parallel import Cluster
from volclass.datasets.detections import DetectedCatalogue
from volclass.demo.particles import write_particles
from volclass.demo.volcano import write_volcano
from volclass.models.card import ModelFolder
from volclass.pipeline.stages import run_stage
from volclass.seismic import catalogue_windows

STAGES = [
    *(f"{stage} ash" for stage in ("ash_index", "features", "split", "comparison")),
    "train ash vit",
    *(f"{stage} volcano" for stage in ("catalogue", "windows")),
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("dask"), f"tcp://127.0.0.1:{free_port()}"
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", *quiet]
    with ExitStack() as stack:
        stack.enter_context(running(folder, "dask", "scheduler", "--host", address, *quiet))
        for _ in range(2):
            stack.enter_context(running(folder, "dask", *worker))
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, 120)
        yield client


def jobs_done(cluster):
    return sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_losing_a_worker_changes_no_result(
    cluster, make_project, tiny_backbone, tmp_path, monkeypatch
):
    write_particles(tmp_path / "ash", 48, 0)
    write_volcano(volcano := tmp_path / "volcano", 30, 0)
    files = {key: str(volcano / f"{key}.csv") for key in ("catalogue", "stations")}
    files |= {"waveforms": str(volcano / "waveforms"), "subset": {"centre": [-20, -150]}}
    project = make_project(
        ash={"ash": {"path": str(tmp_path / "ash")}},
        catalogues={"volcano": files},
        vit={"backbone": str(tiny_backbone()), "size_px": 32, "epochs": 0},
        comparison={"sets": ["ash"], "algorithms": ["decision_tree"], "trials": 2, "repeats": 2},
    )
    monkeypatch.setattr(catalogue_windows, "EVENTS_IN_A_RUN", 7)

    def results():
        for stage in STAGES:
            run_stage(project, *stage.split())
        for timing in project.root.glob(f"models/*/*/{ModelFolder.timing.name}"):
            timing.unlink()
        made = [folder_hashes(project.root / name) for name in ("data", "models")]
        for name in ("data", "models", ".volclass"):
            shutil.rmtree(project.root / name)
        return made

    alone, pids = results(), cluster.run(os.getpid)
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler.address)
    with ThreadPoolExecutor() as background:
        together = background.submit(results)
        busy = wait_until(lambda: [name for name, jobs in cluster.processing().items() if jobs])
        os.kill(pids[busy[0]], signal.SIGKILL)
        assert together.result() == alone
    assert len(cluster.nthreads()) == 1 and jobs_done(cluster) > 20


def test_days_are_detected_on_the_workers_as_on_one_machine(cluster, tmp_path, monkeypatch):
    events = [(time_s, 2000, {"seed": 1}) for time_s in (300, 1795, 2100)]
    archive = write_sds(tmp_path / "archive", stream(network(2400, 2, events)))
    alone, before = seismic.detect(archive), jobs_done(cluster)
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler.address)
    project = init(tmp_path / "project", waveforms=archive)
    (name,) = project.params.catalogues
    run_stage(project, "catalogue", name)
    together = DetectedCatalogue.of(project, name)
    assert len(alone.events) == 3 and jobs_done(cluster) >= before + 2
    assert together.events[alone.events.columns].equals(alone.events)
    assert together.rsam.equals(alone.rsam)


def test_a_worker_that_cannot_see_the_inputs_is_an_error_and_not_a_broken_file(cluster, tmp_path):
    with pytest.raises(InputError, match=r"cannot see .*unmounted"):
        list(Cluster(cluster.scheduler.address, (tmp_path / "unmounted",)).map(abs, [1]))
