import numpy as np
import pandas as pd
import pytest

from volclass.core.files import folder_hashes, read_json
from volclass.core.output import write_table
from volclass.core.synthetic import mark_synthetic
from volclass.demo.raters import simulate_ratings
from volclass.labels.ratings import Ratings
from volclass.models.label_trial import RaterLabels, cast_votes
from volclass.pipeline.params import SoftLabelParams
from volclass.pipeline.records import CheckedRatings, LabelTrial, Measurements
from volclass.pipeline.stages import run_stage
from volclass.report.experiments import label_trial_section
from volclass.report.page import render_page

EVENTS = [f"{number:04}" for number in range(150)]
VOLCANO = {
    "catalogue": "volcano/catalogue.csv",
    "stations": "volcano/stations.csv",
    "waveforms": "volcano/waveforms",
    "subset": {"centre": [0, 0]},
}


@pytest.fixture
def tried(make_project):
    def run(edit=lambda ratings: ratings, rates="volcano", synthetic=False, raters=5):
        project = make_project(
            catalogues={"volcano": VOLCANO},
            ratings={"study": {"path": "ratings.csv", "rates": rates}},
            xgboost={"trees": 15, "learning_rate": 0.3},
            label_trial={"studies": ["study"], "lone_raters": 2},
        )
        rng = np.random.default_rng(0)
        truth = pd.DataFrame(rng.dirichlet([0.3] * 3, 150), EVENTS, ["VT", "LP", "tremor"])
        times = pd.date_range("2024-01-01", periods=150, tz="UTC")
        items = pd.DataFrame({"item": EVENTS, "label": "", "content": EVENTS, "time": times})
        features = (truth + rng.normal(0, 0.1, truth.shape)).assign(band=np.nan)
        Measurements.of(project, "volcano").save(items=items.set_index("item"), features=features)
        true_classes = pd.DataFrame({"event": EVENTS, "label": truth.idxmax(axis=1)})
        write_table(true_classes, project.root / "volcano/truth.csv")
        if synthetic:
            mark_synthetic(project.root / "volcano")
        batches = pd.DataFrame({"batch": (np.arange(150) % 3).astype(str), "event": EVENTS})
        ratings = edit(simulate_ratings(truth, batches, (raters, raters), flaws=False))
        Ratings(ratings, list(truth)).save(CheckedRatings.of(project, "study").ratings_path)
        run_stage(project, "label_trial", "study")
        return project, LabelTrial.of(project, "study").folder

    return run


def test_a_synthetic_volcano_is_also_scored_against_its_truth(tried, capsys):
    project, folder = tried(synthetic=True)
    scores = pd.read_csv(folder / "scores.csv").query("calibration == 'temperature'")
    values = scores.set_index(["reference", "metric", "arm"])["value"].sort_index()
    assert values["truth", "macro_f1", "soft"] > 0.75
    assert values["truth", "log_loss", "soft"] < values["truth", "log_loss", "one_rater"]
    assert "(synthetic): Soft labels" in capsys.readouterr().err
    made = label_trial_section(project, "study")
    page = render_page("report", [made])
    assert made.synthetic and "Against the truth" in page and "split by time" in page


def test_real_data_has_no_truth_and_a_second_run_gives_the_same_bytes(tried):
    _, folder = tried()
    assert set(pd.read_csv(folder / "scores.csv")["reference"]) == {"votes"}
    first = folder_hashes(folder)
    assert folder_hashes(tried()[1]) == first


def test_one_rater_is_their_own_majority(tried):
    def without_ties(ratings):
        return ratings.assign(VT=ratings["VT"] - 0.001, LP=ratings["LP"] - 0.002)

    _, folder = tried(without_ties, raters=1)
    values = pd.read_csv(folder / "scores.csv").groupby("arm")["value"].agg(list)
    assert values["majority"] == pytest.approx(values["one_rater"], abs=1e-4)


def test_only_audited_items_score(tried):
    def doubt(ratings):
        return ratings.assign(selection=np.where(ratings["batch"] == "0", "audit", "uncertain"))

    summary = read_json(tried(doubt)[1] / "summary.json")
    assert (summary["items"], summary["audited"]) == (150, 50)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"rates": "none"}, "match no item"),
        ({"edit": lambda ratings: ratings.assign(event="x" + ratings["event"])}, "match no item"),
        ({"edit": lambda ratings: ratings.head(0)}, "match no item"),
        ({"edit": lambda ratings: ratings.head(12)}, "there are 12 and"),
        ({"edit": lambda ratings: ratings.assign(selection="uncertain")}, "there are 0 and"),
    ],
)
def test_with_nothing_to_try_it_says_why_and_succeeds(tried, capsys, arguments, reason):
    project, folder = tried(**arguments)
    assert reason in capsys.readouterr().err
    assert reason in label_trial_section(project, "study").blocks[0].text
    assert pd.read_csv(folder / "scores.csv").empty


def labels_of(*rows):
    table = pd.DataFrame(rows, columns=["batch", "event", "rater", "selection", "X", "Y", "Z"])
    return RaterLabels(
        Ratings(table, ["X", "Y", "Z"]), table["event"].where(table["event"] != "unknown")
    )


def test_a_vote_is_the_highest_slider_and_only_moving_some_down_is_none():
    scores = [
        (0.2, 0.9, -1),
        (1, 1, 0),
        (np.nan, np.nan, 0.3),
        (-1, np.nan, np.nan),
        (-1, -1, -0.5),
    ]
    votes = cast_votes(
        labels_of(*[("b", "e", n, "audit", *s) for n, s in enumerate(scores)]).ratings
    )
    assert votes.T.to_dict("list") == {0: [0, 1, 0], 1: [0.5, 0.5, 0], 2: [0, 0, 1], 4: [0, 0, 1]}


def test_rounds_of_doubtful_items_train_and_do_not_score():
    labels = labels_of(
        ("b1", "a", "r1", "audit", 1, 0, 0),
        ("b1", "unknown", "r1", "audit", 1, 0, 0),
        *[("b2", event, rater, "uncertain", 0, 1, 0) for event in "ab" for rater in ("r1", "r2")],
    )
    assert list(labels.items) == ["a", "b"]
    assert labels.audited_votes().tolist() == [[1, 0, 0], [0, 0, 0]]
    assert labels.majority(np.random.default_rng(0)).tolist() == [[0, 1, 0], [0, 1, 0]]


def test_one_rater_labels_everything_that_they_rated():
    labels = labels_of(
        *[("b", event, "r1", "audit", 1, 0, 0) for event in "abc"],
        *[("b", event, "r2", "audit", 0, 1, 0) for event in "ba"],
    )
    rng = np.random.default_rng(0)
    assert {tuple(labels.lone_rater(rng).argmax(axis=1)) for _ in range(20)} == {
        (0, 0, 0),
        (1, 1, 0),
    }


def test_ratings_of_held_out_items_have_no_part_in_the_soft_labels():
    scores = np.random.default_rng(0).uniform(-1, 1, (6, 3, 3))

    def soft():
        rows = [("b", f"e{e}", r, "audit", *scores[e, r]) for e, r in np.ndindex(6, 3)]
        return labels_of(*rows).soft(np.arange(6) < 4, SoftLabelParams())

    before = soft()
    scores[4:] = [1, -1, -1]
    np.testing.assert_array_equal(soft(), before)
    np.testing.assert_allclose(before.sum(axis=1), np.ones(4))
