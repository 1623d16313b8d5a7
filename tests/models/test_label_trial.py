import numpy as np
import pandas as pd
import pytest

from volclass.core.files import folder_hashes, read_json
from volclass.core.output import write_table
from volclass.core.synthetic import mark_synthetic
from volclass.demo.raters import simulate_ratings
from volclass.labels.ratings import Ratings
from volclass.pipeline.stages import label_trial
from volclass.report.experiments import section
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
        folder = project.set_dir("volcano", "features")
        write_table(items, folder / "items.parquet")
        write_table(features.reset_index(names="item"), folder / "features.parquet")
        true_classes = pd.DataFrame({"event": EVENTS, "label": truth.idxmax(axis=1)})
        write_table(true_classes, project.root / "volcano/truth.csv")
        if synthetic:
            mark_synthetic(project.root / "volcano")
        batches = pd.DataFrame({"batch": (np.arange(150) % 3).astype(str), "event": EVENTS})
        ratings = edit(simulate_ratings(truth, batches, (raters, raters), flaws=False))
        Ratings(ratings).save(project.study_dir("study", "ratings") / "ratings.parquet")
        label_trial.run(project, "study")
        return project, project.study_dir("study", "label_trial")

    return run


def test_a_synthetic_volcano_is_also_scored_against_its_truth(tried, capsys):
    project, folder = tried(synthetic=True)
    scores = pd.read_csv(folder / "scores.csv").query("calibration == 'temperature'")
    values = scores.set_index(["reference", "metric", "arm"])["value"].sort_index()
    assert values["truth", "macro_f1", "soft"] > 0.75
    assert values["truth", "log_loss", "soft"] < values["truth", "log_loss", "one_rater"]
    assert "(synthetic): Soft labels" in capsys.readouterr().err
    made = section(project, "study")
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
    assert reason in section(project, "study").blocks[0].text
    assert pd.read_csv(folder / "scores.csv").empty
