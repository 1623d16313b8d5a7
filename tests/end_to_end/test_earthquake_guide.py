import shutil
import signal

import httpx
import pandas as pd
import pytest

from tests.end_to_end.guides import follow, label_gallery
from tests.end_to_end.processes import answers, free_port, running, wait_until
from tests.seismic.detection.records import START, network, stream, write_sds
from volclass.core.files import read_json
from volclass.core.synthetic import mark_synthetic

TIMES_S = [100 + 60 * at for at in range(50)]
ARRIVED_S = TIMES_S[39] + 50


@pytest.fixture(scope="module")
def record():
    shapes = [{"band_hz": (5, 15)}, {"band_hz": (1, 4), "rise_s": 0.5}] * 25
    events = [(time_s, 2000, shape) for time_s, shape in zip(TIMES_S, shapes, strict=True)]
    return stream(network(3200, 2, events))


@pytest.fixture(scope="module")
def project(tmp_path_factory, record):
    """The archive lacks the last ten events."""
    folder = tmp_path_factory.mktemp("guide")
    mark_synthetic(write_sds(folder / "waveforms", record.slice(endtime=START + ARRIVED_S)))
    record.slice(START + 85, START + 140).write(folder / "event.mseed", "MSEED")
    printed = follow("guide-earthquakes.md", folder, lambda place: ["VT", "LP"][place < 0.5])
    assert printed.index("No item has a label") < printed.index("is the new seismic champion")
    return folder / "my-volcano"


def classified(project):
    return pd.read_csv(next(project.glob("data/classified/*/events.csv"))).dropna(subset="label")


def test_the_guide_ends_with_labels(project):
    assert set(classified(project)["label"]) == {"VT", "LP"}
    assert "people" in set(classified(project)["labelled_by"])
    assert pd.read_csv(project / "event.csv")["event"].tolist() == ["event"]
    columns = "event time duration_s stations amplitude amplitude_unit frequency_index"
    columns += " frequency_type family"
    first, with_model = map(pd.read_csv, [project.parent / "events.csv", project / "classes.csv"])
    assert len(first) == 40 and " ".join(first.columns[:9]) == columns
    by_model = "label VT HYB LP OT tremor rockfall regional noise unfamiliar"
    assert " ".join(with_model.columns[9:19]) == by_model
    assert with_model["LP"].tolist() == pytest.approx(classified(project)["LP"], abs=1e-3)


def test_the_deployment_classifies_each_event_once_and_retrains_on_new_labels(project, record):
    before, results = len(classified(project)), project / "results"
    (inbox := project / "inbox/events").mkdir(parents=True)
    for name in ("first", "copy"):
        shutil.copy(project.parent / "event.mseed", inbox / f"{name}.mseed")
    mark_synthetic(inbox)
    label_gallery(project, lambda place: ["VT", "LP", "OT"][int(3 * place)])
    api = f"http://127.0.0.1:{(port := free_port())}/api"

    def listed(what, **query):
        return httpx.post(f"{api}/{what}/filter", json=query, timeout=60).json()

    def briefed(count):
        tables = [pd.read_csv(file) for file in results.glob("*/events.csv")]
        return tables and tables[0]["label"].count() == count

    def ended():
        runs = listed("flow_runs", flows={"name": {"any_": ["volclass-watch"]}})
        states = [run["state_type"] for run in runs]
        return [state for state in states if state not in ("SCHEDULED", "PENDING", "RUNNING")]

    with running(project, "volclass", "watch", "--every", 0.1, "--port", port) as watch:
        assert wait_until(lambda: briefed(40), watch)
        assert "people" in set(pd.read_csv(next(results.glob("*/events.csv")))["labelled_by"])
        write_sds(project.parent / "waveforms", record.slice(START + ARRIVED_S + 0.01))
        assert wait_until(lambda: briefed(50), watch)
        wait_until(lambda: answers(f"{api}/health"), watch)
        wait_until(lambda: len(ended()) > 1, watch, seconds=480)
        assert set(ended()) == {"COMPLETED"}
        assert any("macro-F1" in log["message"] for log in listed("logs"))
        assert "xgboost on" in listed("artifacts")[0]["data"]
        assert answers(api.removesuffix("api"))
        watch.send_signal(signal.SIGTERM)
        watch.wait(60)
        assert not answers(f"{api}/health")
    (card,) = project.glob("models/*/xgboost/card.json")
    assert "OT" in read_json(card)["classes"]
    # Half of the labels have changed, which only a person can vouch for.
    assert "version 2, is held" in read_json(project / "reports/verdicts.json")["seismic"]
    assert len(pd.read_csv(results / "events.csv")) == 1
    recorded = pd.read_csv(results / "catalogue_events.csv")["event"]
    assert len(recorded) > before and sorted(recorded) == sorted(classified(project)["event"])
