import io

import numpy as np
import obspy
import pandas as pd
import pytest
from PIL import Image
from volclass.pipeline.items.event_views import event_views
from volclass.pipeline.items.event_windows import item_windows
from volclass.pipeline.sections import catalogue as catalogue_section
from volclass.pipeline.sections import waveforms as waveforms_section

from tests.seismic.signals import LP, VT, encoded, event_trace, measured
from volclass.core.errors import InputError
from volclass.core.files import folder_hash
from volclass.core.output import write_table
from volclass.demo.volcano import CLASSES, SUMMIT, write_volcano
from volclass.learn.boosting import fit_trees
from volclass.learn.settings import XGBoostSettings
from volclass.pipeline.stages import batches, catalogue, event_features, waveform_features, windows
from volclass.report.page import render_page
from volclass.seismic.station_terms import read_station_terms


@pytest.fixture(scope="module")
def volcano(tmp_path_factory):
    write_volcano(folder := tmp_path_factory.mktemp("volcano"), events=40, seed=3)
    return folder


@pytest.fixture
def run(volcano, make_project):
    def run(**changes):
        entry = {name: str(volcano / f"{name}.csv") for name in ("catalogue", "stations")}
        entry |= {"waveforms": str(volcano / "waveforms"), "subset": {"centre": list(SUMMIT)}}
        project = make_project(catalogues={"v": entry | changes})
        for stage in (catalogue, windows, event_features, batches):
            stage.run(project, "v")
        return project

    return run


def table(project, step, file):
    return pd.read_parquet(project.set_dir("v", step) / f"{file}.parquet")


def test_the_demo_is_seeded_and_its_index_falls_from_vt_to_lp(volcano, run, tmp_path):
    write_volcano(tmp_path / "again", events=40, seed=3)
    assert folder_hash(tmp_path / "again") == folder_hash(volcano)
    truth, project = pd.read_csv(volcano / "truth.csv").set_index("event"), run()
    np.testing.assert_allclose(truth[list(CLASSES)].sum(axis=1), 1)
    features = table(project, "features", "features").set_index("item")
    assert len(features) + len(table(project, "windows", "left_out")) == 40 < len(truth)
    means = features["frequency_index"].groupby(truth["label"]).mean()
    assert means["VT"] > means["HYB"] > means["LP"]


def test_a_served_file_gets_the_features_that_the_catalogue_gave(volcano, run):
    project, stream = run(), obspy.read(volcano / "waveforms/*")
    features = table(project, "features", "features").set_index("item")
    terms = read_station_terms(project.set_dir("v", "features") / "station_terms.csv")
    differences = []
    for item, cuts in item_windows(project, "v", list(features.index)).items():
        onset = obspy.UTCDateTime(cuts[0].onset_s)
        served = measured(encoded(*stream.slice(onset - 10, onset + 35)), terms=terms)
        differences.append(abs(served["frequency_index"] - features.at[item, "frequency_index"]))
    assert np.quantile(differences, 0.9) < 0.02


def test_one_signal_gets_one_label_at_any_rate_and_gain_and_after_more_noise(volcano, run):
    features = table(run(), "features", "features").set_index("item")
    truth = pd.read_csv(volcano / "truth.csv").set_index("event").loc[features.index, list(CLASSES)]
    weights = np.ones(len(truth))
    trees = fit_trees(features.to_numpy(), truth.to_numpy(), weights, XGBoostSettings(trees=50), 0)
    recordings = [(50, 5, 3e3), (100, 5, 1e4), (200, 35, 1e6), (250, 35, 4e7)]
    for label, centre_hz in [("VT", VT), ("LP", LP)]:
        files = [
            encoded(event_trace(rate_hz, onset_s, onset_s + 30, gain, centre_hz=centre_hz))
            for rate_hz, onset_s, gain in recordings
        ]
        rows = np.array([measured(file) for file in files])
        assert {CLASSES[best] for best in trees.logits(rows).argmax(axis=1)} == {label}


def test_views_give_nothing_away(run):
    project = run()
    first, second = table(project, "features", "items")["item"][:2]
    views = event_views(project, "v", [second, first])
    assert set(views[first].pictures) == {"main", "thumbnail", "longer", "stations"}
    assert [fact.split()[0] for fact in views[first].facts] == [
        *("Magnitude", "Depth", "Distance", "Distance")
    ]
    assert all(not Image.open(io.BytesIO(png)).info for png in views[first].pictures.values())
    # The axes are reused, and nothing of one event may stay on them.
    assert event_views(project, "v", [second])[second] == views[second] != views[first]
    assert set(event_views(project, "v", [first], full=False)[first].pictures) == {"thumbnail"}


def test_windows_that_an_earlier_release_cut_are_shown_before_the_next_run(run):
    project = run()
    for step, file, columns in [("windows", "attempts", 6), ("catalogue", "stations", 9)]:
        earlier = table(project, step, file).iloc[:, :columns]
        write_table(earlier, project.set_dir("v", step) / f"{file}.parquet")
    item = table(project, "features", "items")["item"][0]
    assert "longer" in event_views(project, "v", [item])[item].pictures


def test_the_report_shows_the_classes_once_there_are_any(volcano, run):
    project = run()
    assert "No champion fits" in render_page("", [catalogue_section.section(project, "v")])
    classified = pd.read_csv(volcano / "truth.csv").assign(unfamiliar=False)
    odd = table(project, "features", "items")["item"][7]
    classified.loc[classified["event"] == odd, "unfamiliar"] = True
    write_table(classified, project.classified_dir("v") / "events.csv")
    blocks = catalogue_section.section(project, "v").blocks
    (gallery,) = [block for block in blocks if hasattr(block, "pictures")]
    assert gallery.pictures[0].caption.startswith(odd)


def test_a_trigger_list_with_analysts_codes_gives_labels(volcano, run, tmp_path):
    events = pd.read_csv(volcano / "catalogue.csv")[["time"]].assign(
        etype=["a", "b", "b", "x"] * 11
    )
    events.to_csv(path := tmp_path / "triggers.csv", index=False)
    assert set(table(run(catalogue=str(path)), "features", "items")["label"]) == {""}
    project = run(catalogue=str(path), columns={"label": "etype"}, classes={"a": "VT", "b": "LP"})
    assert set(table(project, "features", "items")["label"]) == {"VT", "LP", ""}
    assert catalogue_section.section(project, "v").blocks


@pytest.mark.parametrize(
    "change", [{"subset": {"centre": [0, 0]}}, {"nearest": {"max_distance_km": 0.001}}]
)
def test_with_nothing_to_measure_every_output_is_empty_and_well_formed(run, change):
    project = run(**change)
    assert table(project, "features", "items").empty
    assert "frequency_index" in table(project, "features", "features")
    assert "0 could be measured" in render_page("", [catalogue_section.section(project, "v")])


def test_a_bad_row_stops_the_run_with_its_file_row_and_rule(run, tmp_path):
    (path := tmp_path / "bad.csv").write_text("time,lat,lon\n2024-01-01,1,2\n2024-01-02,95,2")
    with pytest.raises(InputError, match=r"bad.csv, row 3: latitude is 95. Latitude is from -90"):
        run(catalogue=str(path))


def test_a_labelled_folder_is_measured_as_its_files_are_served(make_project, tmp_path):
    files = {
        "VT/a.mseed": encoded(event_trace(centre_hz=VT)),
        "LP/b.mseed": encoded(event_trace(200, centre_hz=LP)),
        "LP/slow.mseed": encoded(event_trace(20)),
    }
    for name, content in files.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(content)
    project = make_project(labelled_waveforms={"v": {"path": str(tmp_path / "set")}})
    waveform_features.run(project, "v")
    assert list(table(project, "features", "items")["label"]) == ["LP", "VT"]
    features = table(project, "features", "features").set_index("item")
    served = measured(files["VT/a.mseed"])
    np.testing.assert_array_equal(features.loc["VT/a.mseed"], served)
    assert "rate too low" in render_page("", [waveforms_section.section(project, "v")])
    assert len(event_views(project, "v", ["VT/a.mseed"])["VT/a.mseed"].pictures) == 3

    (tmp_path / "set/LP/copy.mseed").write_bytes(files["VT/a.mseed"])
    with pytest.raises(InputError, match="Identical files have the same label"):
        waveform_features.run(project, "v")
