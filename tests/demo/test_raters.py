import numpy as np
import pandas as pd

from volclass.core.synthetic import is_synthetic
from volclass.demo.raters import simulate_ratings
from volclass.labels.agreement import pooled_agreement
from volclass.labels.ratings import read_ratings
from volclass.labels.screening import screen_raters
from volclass.pipeline import stages
from volclass.pipeline.records import ProposedBatches

CLASSES = ["VT", "HYB", "LP", "OT"]
SHARES = np.array([0.48, 0.14, 0.3, 0.08])
MEMBERSHIPS = pd.DataFrame(
    np.random.default_rng(0).dirichlet(1.2 * SHARES, 80), [f"{n:03d}" for n in range(80)], CLASSES
)
BATCHES = pd.DataFrame({"batch": [f"b{n // 10}" for n in range(80)], "event": MEMBERSHIPS.index})


def test_the_demos_raters_disagree_as_the_papers_did(make_project):
    project = make_project()
    (inputs := project.demo_dir / "inputs/volcano").mkdir(parents=True)
    MEMBERSHIPS.assign(label="VT").to_csv(inputs / "truth.csv", index_label="event")
    ProposedBatches.of(project, "volcano").save(batches=BATCHES)
    stages.run_stage(project, "demo_ratings", "volcano")
    path = project.demo_dir / "study/ratings.csv"
    ratings = read_ratings(path)
    assert is_synthetic(path)
    assert set(ratings.table["event"]) == set(MEMBERSHIPS.index)
    assert ratings.table.groupby("batch")["rater"].nunique().between(10, 13).all()
    assert set(ratings.table["finished"]) == {"0", "1"}
    # The range of ICC(2,1) over the batches of Table 2 in Mitchinson et al. (2025).
    lowest, highest = [0.36, 0.02, 0.29, -0.02], [0.58, 0.17, 0.63, 0.10]
    assert pooled_agreement(ratings)[CLASSES].between(lowest, highest).all()
    assert "reversed the scale" in set(screen_raters(ratings)["rater_concern"])


def test_the_seed_decides_the_answers():
    first, again, other = (simulate_ratings(MEMBERSHIPS, BATCHES, (2, 3), s) for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
