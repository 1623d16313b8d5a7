"""A simulation: soft against hard labels on the demo volcano, where the truth is known.

Run: python benchmarks/soft_or_hard.py [--plain] [80] [400] [2000]

With --plain, the soft labels are a softmax of the plain mean.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.datasets import open_dataset
from volclass.demo.raters import simulate_ratings
from volclass.demo.volcano import write_volcano
from volclass.labels.ratings import Ratings
from volclass.labels.soft import plain_labels
from volclass.models.label_trial import RaterLabels, run_trial
from volclass.pipeline import stages
from volclass.pipeline.folder import Project
from volclass.pipeline.params import LabelTrialParams, SoftLabelParams

ROOT = Path(__file__).parents[1]
VOLCANO = "demo-volcano"
# Small studies vary most and cost least, so they are run on several separate sets of events.
STUDIES_BY_EVENTS = {80: 4, 400: 2, 2000: 1}
RATERS = (1, 3, 12)
BATCH_SIZE = 10
ARMS = ["soft", "majority", "one_rater"]


class PlainMeans(RaterLabels):
    def label_events(self, ratings: Ratings, params: SoftLabelParams) -> pd.DataFrame:
        return plain_labels(ratings)


def measured_volcano(root: Path) -> tuple[Project, pd.DataFrame]:
    shutil.copy(ROOT / "params.yaml", root)
    shutil.copytree(ROOT / "expectations", root / "expectations")
    project = Project(root)
    folder = project.demo_dir / "inputs/volcano"
    # Some events are lost to gaps.
    write_volcano(folder, round(1.05 * max(STUDIES_BY_EVENTS)), project.params.seed)
    for stage in (stages.catalogue, stages.windows, stages.features):
        stage(project, VOLCANO)
    return project, pd.read_csv(folder / "truth.csv", index_col="event")


def simulate(
    project: Project, truth: pd.DataFrame, sizes: list[int], labeller: type[RaterLabels]
) -> pd.DataFrame:
    dataset, memberships = open_dataset(project, VOLCANO), truth.drop(columns="label")
    items, features = dataset.items(), dataset.features()
    shuffled = np.random.default_rng(0).permutation(items.index)
    params = project.params.model_copy(
        update={"label_trial": LabelTrialParams(studies=(), lone_raters=1)}
    )
    scores = {}
    for size in sizes:
        studies = STUDIES_BY_EVENTS[size]
        for study, events in enumerate(shuffled[: size * studies].reshape(studies, size)):
            batches = pd.DataFrame({"batch": np.arange(size) // BATCH_SIZE, "event": events})
            for raters in RATERS:
                table = simulate_ratings(
                    memberships, batches.astype(str), (raters, raters), study, False
                )
                labels = labeller(Ratings(table, list(memberships)), table["event"])
                trial = run_trial(labels, items, [features], truth["label"], params)
                scores[size, raters, study] = trial.scores
    return pd.concat(scores, names=["events", "raters", "study"]).reset_index()


def table(scores: pd.DataFrame, metrics: list[str]) -> str:
    """Cells are soft / majority / one rater, averaged over the studies."""
    means = scores.pivot_table("value", ["events", "raters"], ["metric", "arm"])
    cells = {m: means[m][ARMS].map("{:.3f}".format).agg(" / ".join, axis=1) for m in metrics}
    rival = scores.query("metric == 'log_loss' and arm == 'majority'")
    clear = rival.assign(wins=rival["difference_low"] > 0, losses=rival["difference_high"] < 0)
    counts = clear.groupby(["events", "raters"]).agg(
        studies=("wins", "size"), soft_wins=("wins", "sum"), soft_loses=("losses", "sum")
    )
    return pd.DataFrame(cells).join(counts).to_string()


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:] if size != "--plain"] or list(STUDIES_BY_EVENTS)
    labeller = PlainMeans if "--plain" in sys.argv else RaterLabels
    with tempfile.TemporaryDirectory() as folder:
        scores = simulate(*measured_volcano(Path(folder)), sizes, labeller)
    print("SYNTHETIC. Cells are soft / majority / one rater. A win or a loss is against the")
    print("majority, by a 95% interval of cross-entropy that excludes 0.")
    for (reference, calibration), rows in scores.groupby(["reference", "calibration"], sort=False):
        print(f"\nReference: {reference}. Calibration: {calibration}.")
        print(table(rows, ["log_loss", "brier", "ece", "macro_f1"]))
    print(f"\n{time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main()
