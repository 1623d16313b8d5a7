import io

import numpy as np
import obspy
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.seismic.signals import LP, VT, encoded, event_trace, measured
from volclass.api.project import update
from volclass.cli.app import app
from volclass.core.errors import InputError
from volclass.core.files import folder_hash
from volclass.datasets import open_dataset
from volclass.demo.volcano import CLASSES, SUMMIT, write_volcano
from volclass.learn.boosting import fit_trees
from volclass.learn.predictions import Predictions
from volclass.learn.settings import XGBoostSettings
from volclass.pipeline import stages
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.records import CheckedCatalogue, ClassifiedCatalogue
from volclass.report.event_files_section import event_files_section
from volclass.report.event_sections import catalogue_section
from volclass.report.page import render_page
from volclass.seismic.features import NETWORK_NAMES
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
        for stage in ("catalogue", "windows", "features", "batches"):
            stages.run_stage(project, stage, "v")
        return open_dataset(project, "v")

    return run


def test_the_demo_is_seeded_and_its_index_falls_from_vt_to_lp(volcano, run, tmp_path):
    write_volcano(tmp_path / "again", events=40, seed=3)
    assert folder_hash(tmp_path / "again") == folder_hash(volcano)
    truth, dataset = pd.read_csv(volcano / "truth.csv").set_index("event"), run()
    np.testing.assert_allclose(truth[list(CLASSES)].sum(axis=1), 1)
    features = dataset.features()
    assert len(features) + len(dataset.cuts.left_out) == 40 < len(truth)
    means = features["frequency_index"].groupby(truth["label"]).mean()
    assert means["VT"] > means["HYB"] > means["LP"]


def test_a_served_file_gets_the_features_that_the_catalogue_gave(volcano, run):
    dataset, stream = run(), obspy.read(volcano / "waveforms/*")
    features = dataset.features()
    terms = read_station_terms(dataset.measured.path("station_terms"))
    differences = []
    for item, cuts in dataset.windows(list(features.index)).items():
        onset = obspy.UTCDateTime(cuts[0].onset_s)
        served = measured(encoded(*stream.slice(onset - 10, onset + 35)), terms=terms)
        differences.append(abs(served["frequency_index"] - features.at[item, "frequency_index"]))
    assert np.quantile(differences, 0.9) < 0.02


def test_one_signal_gets_one_label_at_any_rate_and_gain_and_after_more_noise(volcano, run):
    features = run().features().drop(columns=list(NETWORK_NAMES))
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
    dataset = run()
    first, second = dataset.items().index[:2]
    views = dataset.views([second, first])
    assert set(views[first].pictures) == {"main", "thumbnail", "longer", "stations"}
    assert [fact.split()[0] for fact in views[first].facts] == [
        *("Magnitude", "Depth", "Distance", "Distance")
    ]
    assert all(not Image.open(io.BytesIO(png)).info for png in views[first].pictures.values())
    # The axes are reused, and nothing of one event may stay on them.
    assert dataset.views([second])[second] == views[second] != views[first]
    assert set(dataset.views([first], full=False)[first].pictures) == {"thumbnail"}


def test_windows_that_an_earlier_release_cut_are_shown_before_the_next_run(run):
    dataset = run()
    samples = [np.load(day)["samples"] for day in sorted(dataset.cuts.days_folder.iterdir())]
    dataset.cuts.save(attempts=dataset.cuts.attempts.iloc[:, :6], samples=np.vstack(samples))
    dataset.catalogue.save(stations=dataset.catalogue.stations.iloc[:, :9])
    item = dataset.items().index[0]
    assert "longer" in dataset.views([item])[item].pictures


def test_the_report_shows_the_classes_once_there_are_any(volcano, run):
    dataset = run()
    assert "No champion has" in render_page("", [catalogue_section(dataset)])
    truth = pd.read_csv(volcano / "truth.csv", index_col="event")[list(CLASSES)]
    odd = dataset.items().index[7]
    found = Predictions.of(truth.index, CLASSES, truth.to_numpy(), unfamiliar=truth.index == odd)
    ClassifiedCatalogue.of(dataset.project, "v").save(
        probabilities=found.probabilities, flags=found.flags
    )
    blocks = catalogue_section(dataset).blocks
    (gallery,) = [block for block in blocks if hasattr(block, "pictures")]
    assert gallery.pictures[0].caption.startswith(odd)


def test_with_no_model_the_table_and_the_plot_still_have_every_event(volcano, run, tmp_path):
    rows = pd.read_csv(volcano / "catalogue.csv")
    rows.loc[:9, "time"] = rows["time"].str.replace("2024", "2023")
    rows.to_csv(path := tmp_path / "earlier.csv", index=False)
    dataset = run(catalogue=str(path))
    stages.run_stage(dataset.project, "classify", "v")
    table = pd.read_csv(ClassifiedCatalogue.of(dataset.project, "v").path("events"))
    assert len(table) == 40 > len(dataset.items()) + 5
    assert (table["frequency_index"].isna() == table["reason"].notna()).all()
    assert table[["time", "magnitude"]].notna().all(axis=None)
    assert {"amplitude", "family"} <= set(table) and "label" not in table
    blocks = catalogue_section(dataset).blocks
    (plot,) = [block for block in blocks if getattr(block, "name", "") == "event_counts"]
    assert plot.numbers["events"].sum() == 40


def test_a_trigger_list_with_analysts_codes_gives_labels(volcano, run, tmp_path):
    events = pd.read_csv(volcano / "catalogue.csv")[["time"]].assign(
        etype=["a", "b", "b", "x"] * 11
    )
    events.to_csv(path := tmp_path / "triggers.csv", index=False)
    assert set(run(catalogue=str(path)).items()["label"]) == {""}
    dataset = run(catalogue=str(path), columns={"label": "etype"}, classes={"a": "VT", "b": "LP"})
    assert set(dataset.items()["label"]) == {"VT", "LP", ""}
    assert catalogue_section(dataset).blocks


@pytest.mark.parametrize(
    "change", [{"subset": {"centre": [0, 0]}}, {"nearest": {"max_distance_km": 0.001}}]
)
def test_with_nothing_to_measure_every_output_is_empty_and_well_formed(run, change):
    dataset = run(**change)
    assert dataset.items().empty
    assert "frequency_index" in dataset.features()
    assert "0 could be measured" in render_page("", [catalogue_section(dataset)])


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
    stages.features(project, "v")
    dataset = open_dataset(project, "v")
    assert list(dataset.items()["label"]) == ["LP", "VT"]
    features = dataset.features()
    served = measured(files["VT/a.mseed"])
    np.testing.assert_allclose(features.loc["VT/a.mseed"].dropna(), served)
    assert "rate too low" in render_page("", [event_files_section(dataset)])
    assert len(dataset.views(["VT/a.mseed"])["VT/a.mseed"].pictures) == 3

    (tmp_path / "set/LP/copy.mseed").write_bytes(files["VT/a.mseed"])
    with pytest.raises(InputError, match="Identical files have the same label"):
        stages.features(project, "v")


ROWS = "Evento;Fecha;Hora local;Tiefe;Clase\na;21/01/2020;20:00:00;3;LP\nb;22/01/2020;20:00:00;4;NA"


def init(tmp_path, *options):
    (tmp_path / "events.csv").write_text(ROWS)
    (tmp_path / "stations.csv").write_text("station,lat,lon\nAAA,-20,-150")
    (tmp_path / "waveforms").mkdir()
    inputs = {"catalogue": "events.csv", "stations": "stations.csv", "waveforms": "waveforms"}
    paths = [f"--{option}={tmp_path / name}" for option, name in inputs.items()]
    arguments = ["init", str(tmp_path / "p"), *paths, "--centre=-20,-150", *options]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    return tmp_path / "p", next(iter(Project(tmp_path / "p").params.catalogues))


def events(root, name):
    stages.catalogue(project := Project(root), name)
    return CheckedCatalogue.of(project, name).events


def test_init_takes_columns_and_a_zone(tmp_path):
    options = ["--column=depth_km=Tiefe", "--column=label=Clase", "--timezone=America/Bogota"]
    root, name = init(tmp_path, *options)
    found = events(root, name)
    assert found["time"][0] == pd.Timestamp("2020-01-22 01:00Z")
    assert found[["event", "depth_km", "label"]].to_numpy().tolist() == [
        ["a", 3, "LP"],
        ["b", 4, ""],
    ]
    set_params(root, {("catalogues", name, "classes"): {"LP": "LP", "NA": "NA"}})
    assert list(events(root, name)["label"]) == ["LP", "NA"]


def test_init_refuses_a_column_that_the_file_lacks(tmp_path):
    with pytest.raises(InputError, match="no column for Depth"):
        init(tmp_path, "--column=depth_km=Depth")
    assert not (tmp_path / "p").exists()


def test_an_update_keeps_the_ids_that_ratings_are_filed_under(tmp_path):
    root, name = init(tmp_path, "--timezone=UTC")
    as_released = events(root, name).assign(event=["20200121T200000.000", "20200122T200000.000"])
    assert update(root) == []
    CheckedCatalogue.of(Project(root), name).save(events=as_released)
    assert "columns.event" in update(root)[0]
    assert list(events(root, name)["event"]) == list(as_released["event"])
