import shutil
import signal

import httpx
import pandas as pd
import pytest
from obspy import UTCDateTime, read

from tests.end_to_end.guides import follow, label_gallery
from tests.end_to_end.processes import answers, free_port, running, wait_until
from volclass.core.files import read_json
from volclass.core.synthetic import mark_synthetic
from volclass.demo.volcano import write_volcano


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The catalogue lacks its last ten rows, which are in `later.csv`."""
    write_volcano(folder := tmp_path_factory.mktemp("guide"), 50, 0)
    shutil.copy(folder / "catalogue.csv", folder / "later.csv")
    events = pd.read_csv(folder / "later.csv")
    events[:-10].to_csv(folder / "catalogue.csv", index=False)
    origin = UTCDateTime(events.set_index("event")["time"][truth(folder)[0]])
    stream = read(str(folder / "waveforms/*.mseed")).slice(origin - 15, origin + 40)
    stream.write(folder / "event.mseed", "MSEED")
    printed = follow("guide-earthquakes.md", folder, lambda place: ["VT", "LP"][place < 0.5])
    assert printed.index("No item has a label") < printed.index("is the new seismic champion")
    return folder / "my-volcano"


def truth(folder):
    return list(pd.read_csv(folder / "truth.csv")["event"])


def classified(project):
    return pd.read_csv(next(project.glob("data/classified/*/events.csv"))).dropna(subset="label")


def test_the_guide_ends_with_labels(project):
    assert set(classified(project)["label"]) == {"VT", "LP"}
    assert pd.read_csv(project / "event.csv")["event"].tolist() == ["event"]


def test_the_deployment_classifies_each_event_once_and_retrains_on_new_labels(project):
    before, results = len(classified(project)), project / "results"
    (inbox := project / "inbox/events").mkdir(parents=True)
    for name in ("first", "copy"):
        shutil.copy(project.parent / "event.mseed", inbox / f"{name}.mseed")
    mark_synthetic(inbox)
    shutil.copy(project.parent / "later.csv", project.parent / "catalogue.csv")
    label_gallery(project, lambda place: ["VT", "LP", "OT"][int(3 * place)])
    api = f"http://127.0.0.1:{(port := free_port())}/api"

    def listed(what, **query):
        return httpx.post(f"{api}/{what}/filter", json=query, timeout=60).json()

    def ended():
        runs = listed("flow_runs", flows={"name": {"any_": ["volclass-watch"]}})
        states = [run["state_type"] for run in runs]
        return [state for state in states if state not in ("SCHEDULED", "PENDING", "RUNNING")]

    with running(project, "volclass", "watch", "--every", 0.1, "--port", port) as watch:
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
