import re
import shutil
from unittest.mock import patch

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from tests.survey.support import (
    add_round,
    add_uncertain,
    app_of,
    begin,
    exported,
    measure,
    measured_project,
    rate_batch,
    stand_in_views,
)
from volclass.api import survey
from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.splitting import join_labels
from volclass.pipeline import stages
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Measurements, ProposedBatches
from volclass.survey.database import frozen_items
from volclass.survey.surveys import Survey, choose_data_set


@pytest.fixture
def project(make_project):
    return measured_project(make_project)


@pytest.fixture
def rated(project):
    """One batch, in which event n has a VT score of n / 100."""
    add_round(project, count=1)
    rate_batch(app_of(project))
    return project


def frozen(project):
    with Survey(project, "vent").open() as store:
        return frozen_items(store)["name"].tolist()


def numbers(ratings):
    return (ratings["VT"] * 100).round().astype(int)


def trained_on(project):
    """The item that each id in the exported file is taken for."""
    for stage in ("ratings", "soft_labels"):
        stages.run_stage(project := Project(project.root), stage, "vent-survey")
    studies = join_labels(open_dataset(project, "vent")).sources.studies
    return {old: new for study in studies for old, new in study.items.items()}


def test_serving_freezes_the_proposal_once(project):
    def serve():
        with (
            stand_in_views(),
            patch("volclass.survey.web.run_server"),
        ):
            stages.run_stage(project, "batches", "vent")
            survey.serve(project=project.root)
        return ProposedBatches.of(project, "vent").batches["event"].tolist()

    proposal = serve()
    measure(project, range(100, 180))
    assert serve() != proposal == frozen(project)


def test_export_registers_the_study_and_shows_how_full_each_batch_is(rated):
    add_round(rated, count=1)
    fill = survey.export(project=rated.root, output=rated.root / "copy.parquet")
    assert fill[["batch", "finished", "answers"]].to_numpy().tolist() == [
        ["b1", 1, 10],
        ["b2", 0, 0],
    ]
    study = Project(rated.root).params.ratings["vent-survey"]
    assert (study.path.as_posix(), study.rates) == ("data/ratings/vent-survey.csv", "vent")
    ratings = pd.read_parquet(rated.root / "copy.parquet")
    assert ratings["event"].tolist() == [f"quake{number}" for number in numbers(ratings)]


def test_a_survey_without_answers_leaves_the_pipeline_alone(project):
    add_round(project)
    survey.export(project=project.root)
    assert not Project(project.root).params.ratings
    assert not (project.root / "data/ratings").exists()


def test_answers_follow_their_events_into_a_renumbered_catalogue(rated):
    before = exported(rated)
    measure(rated, range(40), names=range(39, -1, -1), content="cut again")
    renamed = [f"quake{39 - number}" for number in numbers(before)]
    assert trained_on(rated) == dict(zip(before["event"], renamed, strict=True))
    assert exported(rated)["event"].tolist() == renamed
    assert trained_on(rated) == dict(zip(renamed, renamed, strict=True))


@pytest.mark.parametrize(("origin_s", "onset_s", "kept"), [(3, 3, 10), (-6, 0.5, 10), (4, 4, 0)])
def test_answers_follow_a_detection_whose_onset_moves_or_that_is_located(
    rated, origin_s, onset_s, kept
):
    exported(rated)
    measure(rated, range(40), names=range(100, 140), content="cut again")
    items = (measured := Measurements.of(rated, "vent")).items
    time, onset = (items["time"] + pd.Timedelta(by_s, "s") for by_s in (origin_s, onset_s))
    measured.save(items=items.assign(time=time, onset=onset))
    found = trained_on(rated)
    assert [int(new[5:]) - int(old[5:]) for old, new in found.items()] == [100] * kept


def test_answers_never_pass_to_new_events_with_the_old_ids(rated):
    measure(rated, range(100, 140), names=range(40))
    add_round(rated, count=4)
    events = exported(rated)["event"]
    assert events.nunique() == 10
    assert not events.isin([f"quake{number}" for number in range(40)]).any()


@pytest.mark.parametrize("change", ["edited", "another store"])
def test_export_overwrites_only_its_own_file(rated, change):
    exported(rated)
    path = rated.root / "data/ratings/vent-survey.csv"
    if change == "edited":
        path.write_text(path.read_text().replace("r1", "me"))
    else:
        shutil.rmtree(rated.root / "survey")
        add_round(rated)
        rate_batch(app_of(rated))
    kept = path.read_bytes()
    with pytest.raises(InputError, match="left as it is"):
        survey.export(project=rated.root)
    survey.export(study="again", project=rated.root)
    assert path.read_bytes() == kept
    assert "again" in Project(rated.root).params.ratings


def test_audits_never_repeat_an_item(project):
    add_round(project, count=3)
    assert add_round(project, count=3)["batch"].tolist() == ["b1", "b2", "b3", "b4"]
    assert len(set(frozen(project))) == 40
    with pytest.raises(InputError, match="no items for this round"):
        add_round(project)


def test_the_least_sure_items_make_an_uncertain_round(project):
    add_uncertain(project, [20, 19, 21, 5, 30], count=1, size=3)
    rate_batch(app_of(project))
    ratings = exported(project)
    assert sorted(numbers(ratings)) == [19, 20, 21]
    assert set(ratings["selection"]) == {"uncertain"}


def test_a_table_of_items_makes_an_uncertain_round(project):
    (path := project.root / "doubtful.csv").write_text(
        "Image;why\nC:\\x\\quake3;a\nquake5;b\nquake7;c"
    )
    fill = add_round(project, items=path, size=2)
    assert fill[["selection", "items"]].to_numpy().tolist() == [["uncertain", 2], ["uncertain", 1]]
    assert sorted(frozen(project)) == ["quake3", "quake5", "quake7"]
    path.write_text("item\nquake1\nquake99\n")
    with pytest.raises(InputError, match="row 3: 'quake99' is not one item"):
        add_round(project, items=path)


def test_a_dataframe_of_items_makes_a_round_and_paths_may_be_text(project):
    doubtful = pd.DataFrame({"label": "LP"}, pd.Index(["quake3", "quake5"], name="event"))
    add_round(project, items=doubtful)
    assert sorted(frozen(project)) == ["quake3", "quake5"]
    rate_batch(app_of(project))
    survey.export(output=str(copy := project.root / "copy.csv"), project=str(project.root))
    assert set(pd.read_csv(copy)["selection"]) == {"uncertain"}


def test_the_data_set_must_be_named_only_when_it_is_not_clear(make_project):
    project = measured_project(make_project, ash={"grains": {"path": "grains"}})
    with pytest.raises(InputError, match="Name one of the data sets: vent, grains"):
        choose_data_set(project, None)
    add_round(project, data_set="vent")
    assert choose_data_set(project, None) == "vent"


def test_forms_add_batches_and_later_exports_update_them(project):
    def load(events, rows, **options):
        export, columns = project.root / "export.csv", project.root / "map.yaml"
        export.write_text("id,1VT,1LP,2VT,2LP\n" + rows)
        columns.write_text(f"events: {events}\nclasses: [VT, LP]\nscore: '{{event}}{{class}}'")
        counts = survey.import_answers(export, columns, project=project.root, **options)
        return counts[["batch", "raters"]].to_numpy().tolist()

    assert load("[quake1, quake2]", "1,1,-1,-1,1") == [["b1", 1]]
    assert load("[quake3, 007]", "1,0.5,-1,,") == [["b1", 1], ["b2", 1]]
    assert load("[quake1, quake2]", "2,0,0,0,0\n1,1,-1,-1,1") == [["b1", 2], ["b2", 1]]
    with pytest.raises(InputError, match="has 2 answers that this export lacks"):
        load("[quake1, quake2]", "2,0,0,0,0")
    assert load("[quake1, quake2]", "2,0,0,0,0", replace=True) == [["b1", 1], ["b2", 1]]
    ratings = pd.read_csv(project.root / "data/ratings/vent-imported.csv")
    assert ratings[["event", "VT", "LP"]].to_numpy().tolist() == [
        ["quake1", 0, 0],
        ["quake2", 0, 0],
        ["quake3", 0.5, -1],
    ]
    assert Project(project.root).params.ratings["vent-imported"].rates == "vent"


def test_ash_is_rated_by_its_own_classes_and_no_page_tells_a_grains_folder(make_project):
    project = make_project(ash={"vent": {"path": "grains"}})
    files = ["glass/first.png", "rock/second.png"]
    for file in files:
        (path := project.root / "grains" / file).parent.mkdir(parents=True)
        grain = Image.new("RGBA", (60, 60))
        grain.paste("brown", (10, 10, 50, 50))
        grain.save(path)
    items = pd.DataFrame({"item": files, "content": files, "label": ["glass", "rock"]})
    items = items.set_index("item")
    Measurements.of(project, "vent").save(items=items, features=items[[]].assign(a=[0.8, 0.9]))
    survey.add_round(project=project.root)
    client = TestClient(app_of(project))
    for item in begin(client):
        assert not re.search(r"glass/|rock/|first\.png|second\.png", client.get(item).text)
        assert client.get(f"{item}/main.png").content.startswith(b"\x89PNG")
        client.patch(item, json={"scores": {"glass": 1, "rock": -0.5}})
    rows = exported(project).sort_values("event")[["event", "glass", "rock"]]
    assert rows.to_numpy().tolist() == [[file, 1, -0.5] for file in files]
