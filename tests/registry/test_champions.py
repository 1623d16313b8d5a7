"""What a stored earthquake model is given, by `classify`, the server and the classify stage."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.seismic.sensors import response, through, write_stations
from tests.seismic.signals import LP, START, VT, encoded, event_trace, measured, noise_trace
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.core.files import read_json, write_json
from volclass.datasets import open_dataset
from volclass.learn.examples import Inputs
from volclass.models.classifier import Classifier
from volclass.pipeline.records import Reports
from volclass.pipeline.stages import run_stage
from volclass.registry.champions import predict_items
from volclass.registry.payload import answer
from volclass.seismic.features import FEATURE_NAMES

GEOPHONE = response("M/S", 4.5)
SWAP = 30
STARTS = [START + 86400 * event for event in range(50)]
CLASSES = ["VT", "LP"] * 25


def recordings(event):
    """AAA's geophone is always listed. BBB's broadband gives way to one, and CCC is deaf."""
    source = {
        "seed": event,
        "start": STARTS[event],
        "onset_s": 12,
        "centre_hz": [VT, LP][event % 2],
    }
    first, second = (event_trace(channel=f"XX.{s}", **source) for s in ("AAA..EH1", "BBB..HHZ"))
    deaf = noise_trace(channel="XX.CCC..HHZ", seed=event, start=STARTS[event])
    both = [through(first, GEOPHONE), through(second, GEOPHONE) if event >= SWAP else second]
    return [*both[event >= 40 :], deaf]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "waveforms").mkdir()
    for event in range(len(STARTS)):
        (folder / f"waveforms/{event:02}").write_bytes(encoded(*recordings(event)))
    labels = CLASSES[:SWAP] + [""] * (len(STARTS) - SWAP)
    events = {"id": [f"{n:02}" for n in range(50)], "time": [str(s + 12) for s in STARTS]}
    pd.DataFrame(events | {"class": labels}).to_csv(folder / "events.csv", index=False)
    write_stations(
        folder / "stations.xml",
        ("XX.AAA..EH1", {"response": GEOPHONE, "dip": -90}),
        ("XX.BBB..HHZ", {"end_date": STARTS[SWAP]}),
        ("XX.BBB..HHZ", {"start_date": STARTS[SWAP]}),
        ("XX.CCC..HHZ", {}),
    )
    return folder


@pytest.fixture
def project(inputs, make_project, tmp_path):
    own = shutil.copytree(inputs, tmp_path / "inputs")
    files = {"catalogue": "events.csv", "stations": "stations.xml", "waveforms": "waveforms"}
    entry = {key: str(own / file) for key, file in files.items()}
    entry |= {"subset": {"centre": [0, 0]}, "columns": {"label": "class"}}
    project = make_project(catalogues={"v": entry}, xgboost={"trees": 10})
    run(project, "catalogue", "windows", "features", "split", "train xgboost")
    return project


def run(project, *stages):
    for stage, *model in map(str.split, stages):
        run_stage(project, stage, "v", *model)


def model_features(project, model):
    return open_dataset(project, "v").model_inputs(model.preprocessor, 0).features


def model_of(project, **changes):
    folder = project.model_dir("v", "xgboost")
    write_json(read_json(folder / "card.json") | changes, folder / "card.json")
    return Classifier(folder)


def indices(project, model):
    return model_features(project, model)["frequency_index"]


def test_a_new_sensor_fakes_no_swarm_in_training_or_for_a_model_that_never_saw_it(project):
    listed = open_dataset(project, "v").measured
    truth = [true_index(event) for event in range(len(STARTS))]
    for found in (listed.features["frequency_index"], indices(project, model_of(project))):
        shifts = found.to_numpy() - truth
        assert abs(shifts[40:].mean() - shifts[:SWAP].mean()) < 0.03
    by_channel = listed.by_channel.reset_index()
    assert by_channel[by_channel["event"] >= "40"].query("weight > 0")["frequency_index"].mean() > (
        np.mean(truth[40:]) + 0.15
    )


def true_index(event):
    ground = event_trace(seed=event, onset_s=12, centre_hz=[VT, LP][event % 2])
    return measured(encoded(ground))["frequency_index"]


def test_a_file_is_given_the_dip_response_and_terms_of_training(project, inputs):
    model, file = model_of(project), inputs / "waveforms/03"
    labels = pd.Series(CLASSES[:SWAP], [f"{n:02}" for n in range(SWAP)])
    trained = open_dataset(project, "v").fit_preprocessor(labels)[0].loc[["03"]]
    expected = model.classify_inputs(Inputs(trained)).table.at["03", "LP"]
    (geophone := project.root / "geophone").write_bytes(encoded(recordings(3)[0]))
    table = seismic.classify([file, geophone], str(model.folder))
    assert list(table["label"]) == ["LP", "LP"]
    assert list(table["LP"]) == pytest.approx([expected] * 2, abs=0.02)
    served = answer(model, pd.DataFrame({"waveform": [file.read_bytes(), geophone.read_bytes()]}))
    assert list(served["LP"]) == list(table["LP"])


def test_stations_that_a_model_never_used_do_not_outvote_its_own(project):
    source = {"onset_s": 12, "start": STARTS[3], "centre_hz": VT}
    others = [event_trace(channel=f"XX.{code}..HHZ", **source) for code in "DEFG"]
    events = [encoded(*recordings(3)), encoded(*recordings(3), *others), encoded(*others)]
    table = seismic.classify(events, model_of(project))
    assert list(table["label"]) == ["LP", "LP", "VT"]
    assert table["LP"][1] == table["LP"][0]
    assert table["onset"][0].timestamp() == pytest.approx(STARTS[3].timestamp + 12, abs=0.5)


@pytest.mark.parametrize("version", [1, 2])
def test_noise_gets_no_class_unless_an_onset_is_given(project, version):
    model = model_of(project, preprocessing=version)
    (file := project.root / "noise").write_bytes(encoded(noise_trace()))
    with pytest.raises(InputError, match="no event"):
        seismic.classify([file], str(model.folder))
    with pytest.raises(InputError, match="row 1: no event"):
        answer(model, pd.DataFrame({"waveform": [file.read_bytes()]}))
    assert len(seismic.classify([file], str(model.folder), onset_s=5)) == 1


def test_an_earlier_champion_gets_its_own_windows_from_the_archive(project, inputs, monkeypatch):
    model = model_of(project, preprocessing=1)
    # Version 1 takes no EH1 for vertical, and gives the deaf station an equal say.
    (model.folder / "station_terms.csv").write_text(
        pd.DataFrame(0, ["XX.BBB..HHZ", "XX.CCC..HHZ"], FEATURE_NAMES).to_csv(index_label="channel")
    )
    each = [measured(encoded(one), onset_s=12)["frequency_index"] for one in recordings(3)[1:]]
    assert indices(project, model)["03"] == pytest.approx(np.mean(each), abs=0.02)
    Reports.of(project).save(champions={"seismic": {"card": model.card.model_dump(mode="json")}})
    monkeypatch.setattr("volclass.registry.champions.champion_folder", lambda *_: model.folder)
    expected = model.classify_inputs(Inputs(model_features(project, model)))
    pd.testing.assert_frame_equal(predict_items(open_dataset(project, "v")).table, expected.table)


def test_a_response_that_is_added_later_is_not_corrected_twice(project):
    before = indices(project, model := model_of(project))
    stations = project.params.catalogues["v"].stations
    write_stations(
        stations,
        ("XX.AAA..EH1", {"response": response("M/S", 10), "dip": -90}),
        ("XX.BBB..HHZ", {"response": GEOPHONE, "end_date": STARTS[SWAP]}),
        ("XX.BBB..HHZ", {"start_date": STARTS[SWAP]}),
        ("XX.CCC..HHZ", {}),
    )
    run(project, "catalogue", "windows", "features")
    np.testing.assert_allclose(indices(project, model), before, atol=1e-6)


def test_a_labelled_folder_keeps_its_noise_and_passes_on_its_metadata(make_project, tmp_path):
    for event in range(12):
        (folder := tmp_path / "set" / CLASSES[event]).mkdir(parents=True, exist_ok=True)
        one = recordings(event)[0] if event else noise_trace(channel="XX.AAA..EH1")
        (folder / f"{event}.mseed").write_bytes(encoded(one, noise_trace(seed=event)))
    write_stations(tmp_path / "set/stations.xml", ("XX.AAA..EH1", {"response": GEOPHONE}))
    entry = {"path": str(tmp_path / "set"), "channels": ["EH1"]}
    project = make_project(labelled_waveforms={"v": entry}, xgboost={"trees": 10})
    run(project, "features", "split", "train xgboost")
    model = model_of(project)
    features = model_features(project, model)
    assert len(features) == 12
    assert features.at["LP/3.mseed", "frequency_index"] == pytest.approx(true_index(3), abs=0.01)
    served = model.preprocessor.read((tmp_path / "set/LP/3.mseed").read_bytes())
    np.testing.assert_allclose(
        model.preprocessor.features(served), features.loc["LP/3.mseed"], atol=1e-9
    )
