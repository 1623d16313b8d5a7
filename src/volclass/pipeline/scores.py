"""The scores of a project's models, side by side."""

import pandas as pd

from volclass.inference.card import Card
from volclass.inference.description import with_limits
from volclass.pipeline.champion import published_champions
from volclass.pipeline.modelling.folders import trained_folders
from volclass.pipeline.project import Project

_HEADINGS = {
    "validation": "Validation",
    "test": "Test",
    "cv": "All folds",
    "grain_cv": "Mixed folds",
}


def trained_cards(project: Project) -> list[Card]:
    names = project.params.data_sets
    return [Card.load(folder) for name in names for folder in trained_folders(project, name)]


def score_table(project: Project) -> pd.DataFrame:
    """Macro-F1 with its limits, for today's models and for any champion from an earlier run."""
    cards, champions = trained_cards(project), list(published_champions(project).values())
    return pd.DataFrame(
        {
            "Model": card.title + ("" if card in cards else ", from an earlier run"),
            **{heading: with_limits(card, split) for split, heading in _HEADINGS.items()},
            "Champion": card.kind if card in champions else "",
        }
        for card in cards + [card for card in champions if card not in cards]
    )


def dvc_metrics(project: Project) -> dict[str, dict[str, object]]:
    """The few figures that fit in the one row of `dvc metrics show`; MLflow has them all."""
    metrics: dict[str, dict[str, object]] = {}
    for card in trained_cards(project):
        scores = {split: card.metrics[f"{split}_macro_f1"] for split in ("validation", "test")}
        entry = metrics.setdefault(card.data_set, {"synthetic": card.synthetic})
        entry[card.model] = {f"{split}_f1": round(value, 3) for split, value in scores.items()}
    for name in project.params.ratings:
        icc = pd.read_csv(project.study_dir(name, "agreement") / "agreement.csv")
        means = (
            icc.filter(["icc_single", "icc_average", "krippendorff_alpha"]).mean().dropna().round(3)
        )
        entry = metrics.setdefault(name, {"synthetic": project.study_is_synthetic(name)})
        entry |= {"batches": int(icc["batch"].nunique()), **means.to_dict()}
    return metrics or {"models": {"trained": 0}}
