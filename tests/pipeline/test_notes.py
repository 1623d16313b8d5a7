"""All that a stage runs or reads is in its note or in dvc.yaml, so none of it changes unseen."""

import pickle
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import cloudpickle
import pandas as pd
import pytest
from joblib import parallel_config
from PIL import Image
from pydantic import BaseModel

from tests.end_to_end.processes import ROOT, run
from tests.seismic.sensors import write_stations
from tests.seismic.signals import LP, VT, encoded, event_trace
from volclass.core.files import folder_hash, folder_hashes, write_json
from volclass.core.fingerprint import PACKAGE, _parse
from volclass.core.synthetic import mark_synthetic
from volclass.pipeline import stages
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import DataSet, record_path
from volclass.pipeline.params import read_params
from volclass.pipeline.records import Measurements

PATHS = dict.fromkeys(["catalogue", "stations", "waveforms"], "inputs/x")
ENTRIES = {
    "catalogues": PATHS | {"subset": {"centre": [0, 0]}},
    "labelled_waveforms": {"path": "inputs/x"},
    "ash": {"path": "inputs/x"},
    "datasets": {"path": "inputs/x", "type": "ash"},
}
CUT = {"windows", "features", "split", "xgboost", "figures", "classify"}
READ_BY = {
    "subset": ({"centre": [0, 1]}, {"download_events", "download_stations", "catalogue"}),
    "detect": ({"threshold": 9}, {"catalogue"}),
    "labels": (["inputs/x"], {"catalogue"}),
    "columns": ({"label": "a"}, {"catalogue"}),
    "classes": ({"a": "b"}, {"catalogue"}),
    ("labelled_waveforms", "classes"): ({"a": "b"}, {"features"}),
    "waveforms": ("inputs/x", {"features"}),
    "timezone": ("UTC-5", {"catalogue"}),
    "channels": (["HH1"], CUT | {"download_waveforms"}),
    "nearest": ({"max_distance_km": 3}, {"download_stations", "download_waveforms", "windows"}),
    "window": ({"length_s": 30}, CUT | {"download_waveforms"}),
    "added": (["inputs/x"], {"ash_index"}),
    "componentry": ({"margin": 0.1}, {"report"}),
    "bit_depth": (12, {"features", "split", "xgboost", "figures"}),
    "type": ("labelled_waveforms", {"features", "split", "xgboost"}),
    "options": ({"a": 1}, {"features", "split", "xgboost", "figures"}),
}
"""Another value for each setting of a data set, and stages that it must make stale."""


def notes(root):
    stages.run_stage(project := Project(root), "check")
    return folder_hashes(project.state_dir / "code")


def stale(before, after):
    return {Path(name).name for name in after if before.get(name) != after[name]}


@pytest.fixture
def project(make_project):
    project = make_project(
        **{section: {section: entry} for section, entry in ENTRIES.items()},
        ratings={"study": {"path": "ratings.csv", "rates": "ash"}},
        vit={"backbone": "weights"},
        label_trial={"studies": ["study"]},
    )
    weights = ["config.json", "preprocessor_config.json", "model.safetensors"]
    for file in ["inputs/x", "ratings.csv", *(f"weights/{name}" for name in weights)]:
        write_json({}, project.root / file)
    return project


def test_every_setting_of_every_data_set_is_in_the_notes_of_its_readers(project):
    entries, before = project.params.data_sets, notes(project.root)
    assert set(map(type, entries.values())) == set(get_args(DataSet))
    graph = (ROOT / "dvc.yaml").read_text()
    for name, entry in entries.items():
        for field, value in entry:
            if isinstance(value, Path):
                assert f"- ${{item.{field}}}" in graph
                continue
            other, readers = READ_BY.get((name, field)) or READ_BY[field]
            set_params(project.root, {(name, name, field): other})
            earlier, before = before, notes(project.root)
            its_own = readers & {Path(note).name for note in before if f"/{name}/" in f"/{note}"}
            assert (its_own or readers) <= stale(earlier, before), (name, field)


def test_files_that_dvc_cannot_name_are_in_the_notes(project):
    before = notes(project.root)
    write_json({"items": []}, record_path(project.root / "ratings.csv"))
    assert stale(before, before := notes(project.root)) == {"split", "label_trial", "report"}
    write_json({"image_mean": 0}, project.root / "weights/preprocessor_config.json")
    assert stale(before, before := notes(project.root)) == {"vit"}
    mark_synthetic(project.root / "inputs")
    assert stale(before, notes(project.root)) == {"split", "classify"}


def test_a_run_with_nothing_to_do_loads_no_heavy_library(project):
    program = (
        "import sys; from volclass.pipeline import stages, folder; p = folder.Project.find(); "
        "stages.run_stage(p, 'check'); stages.run_stage(p, 'publish'); print(*sys.modules)"
    )
    loaded = run(project.root, sys.executable, "-c", program).split()
    assert not {"pandas", "mlflow", "torch", "scipy"}.intersection(loaded)


def write_event_files(folder):
    for seed in range(12):
        label, centre_hz = [("VT", VT), ("LP", LP)][seed % 2]
        (folder / label).mkdir(parents=True, exist_ok=True)
        trace = event_trace(centre_hz=centre_hz, seed=seed)
        (folder / f"{label}/{seed}.mseed").write_bytes(encoded(trace))
    return trace.id


def test_metadata_that_changes_no_feature_still_reaches_the_split(make_project, tmp_path):
    channel, found = write_event_files(tmp_path / "events"), []
    for metadata in ({}, {"end_date": "2200-01-01"}):
        write_stations(tmp_path / "events/stations.xml", (channel, metadata))
        project = make_project(labelled_waveforms={"e": {"path": str(tmp_path / "events")}})
        stages.features(project, "e")
        measured = Measurements.of(project, "e")
        found.append((measured.features, folder_hash(measured.folder)))
    pd.testing.assert_frame_equal(found[0][0], found[1][0])
    assert found[0][1] != found[1][1]


@contextmanager
def calls():
    """Gather `module:name` of each of our functions and methods that runs."""
    seen, names = set(), set()

    def trace(frame, *_):
        if frame.f_code.co_filename.startswith(folder) and "__name__" in frame.f_globals:
            seen.add((frame.f_globals["__name__"], frame.f_code.co_qualname))

    folder, earlier = str(PACKAGE), sys.gettrace()
    threading.settrace(trace)
    sys.settrace(trace)
    try:
        yield names
    finally:
        sys.settrace(earlier)
        threading.settrace(earlier)
    names.update(f"{module}:{name.partition('.<')[0]}" for module, name in seen)


def graph_steps(params):
    """Each stage of dvc.yaml, as its command's arguments, its notes and its params' keys."""
    for stage in read_params(ROOT / "dvc.yaml")["stages"].values():
        each = params if "foreach" in stage else [""]
        for key in stage.get("foreach", "")[2:-1].split(".") if "foreach" in stage else ():
            each = each[key]
        for name in each:
            body = stage.get("do", stage)
            command, *texts = (
                text.replace("${key}", name).replace("${item}", name)
                for text in [body["cmd"], *body.get("deps", [])]
            )
            own_notes = [text for text in texts if text.startswith(".volclass/code")]
            keys = [key.replace("${key}", name) for key in body.get("params", [])]
            yield command.split()[2:], own_notes, keys


def settings_classes(settings):
    if isinstance(settings, BaseModel):
        yield from (of for of in type(settings).__mro__ if of.__module__.startswith("volclass"))
        for _, part in settings:
            yield from settings_classes(part)


def test_all_the_code_that_a_stage_runs_is_in_its_note(make_project, tiny_backbone, monkeypatch):
    """The whole graph, on a cluster that passes each job through pickle as Dask does."""
    write_event_files(events := make_project().root / "events")
    template = read_params(ROOT / "params.yaml")
    network = {"backbone": str(tiny_backbone()), "size_px": 32, "epochs": 1}
    sizes = {"algorithms": ["decision_tree"], "trials": 1, "folds": 2, "repeats": 2}
    project = make_project(
        **{key: template[key] for key in ("catalogues", "ash", "ratings")},
        demo={"synthetic": {"events": 30, "particles": 24}},
        labelled_waveforms={"events": {"path": str(events)}},
        batches={"count": 3, "size": 9},
        agreement={"bootstrap_draws": 100},
        split={"folds": 3},
        xgboost={"trees": 3},
        vit=network,
        spectrogram={"sets": ["demo-volcano", "events"], "network": network | {"epochs": 0}},
        comparison={"sets": ["demo-ash"], **sizes},
        label_trial={"studies": ["demo-study"], "lone_raters": 1},
    )
    cluster = SimpleNamespace(map=as_on_a_cluster)
    monkeypatch.setattr("volclass.core.parallel.CLUSTER", SimpleNamespace(get=lambda: cluster))
    # Rendering is most of the time, and none of it is our code.
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_a_dot)
    monkeypatch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)
    (check, *steps), missing = graph_steps(read_params(project.root / "params.yaml")), {}
    stages.run_stage(project, *check[0])
    first_notes = folder_hashes(project.state_dir / "code")
    # The summary always runs, and the gate's file never differs.
    steps = [step for step in steps if step[0][0] not in ("summary", "validated")]
    steps.sort(key=lambda step: (step[0][0] not in BEFORE_RATINGS, step[0][0] != "demo"))
    for command, own_notes, keys in steps:
        with calls() as ran, parallel_config("sequential"):
            stages.run_stage(project, *command)
        text = " ".join((project.root / note).read_text() for note in own_notes)
        listed = set(text.split())
        unseen = {name for name in ran if not is_listed(name, listed)}
        # A section's defaults are in the code of its classes, or else in the note as values.
        for section in (getattr(project.params, key, None) for key in keys):
            if isinstance(section, BaseModel) and section.model_dump_json() not in text:
                unseen |= {
                    f"{c.__module__}:{c.__name__}" for c in settings_classes(section)
                } - listed
        if unseen:
            missing[" ".join(command)] = sorted(unseen)
    assert not missing, "\n".join(f"{stage}: {names}" for stage, names in missing.items())
    assert notes(project.root) == first_notes


BEFORE_RATINGS = {"demo", "catalogue", "windows", "ash_index", "features", "batches"}
# These start a stage, show its messages, name its caches, and refuse bad settings.
NO_PART_IN_RESULTS = (
    *("stages:run_stage", "validation:keeping_results"),
    *("cli.console:", "fingerprint:", "._check_some", "<"),
)


def is_listed(name, listed):
    """A class's own line holds those of its methods that always count."""
    module, _, path = name.partition(":")
    if name in listed or any(part in name for part in NO_PART_IN_RESULTS):
        return True
    owner, _, method = path.partition(".")
    if not method:
        # The body of a class runs when its module is imported.
        return isinstance(getattr(sys.modules[module], owner), type)
    source = _parse(PACKAGE, module).definitions[owner][0]
    return f"{module}:{owner}" in listed and method not in dict(source.members)


def save_a_dot(figure, file, **options):
    Image.new("RGB", (1, 1)).save(file, "PNG")


def as_on_a_cluster(function, items):
    function, items = pickle.loads(cloudpickle.dumps((function, items)))
    return iter(pickle.loads(pickle.dumps(list(map(function, items)))))
