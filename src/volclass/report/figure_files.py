"""Figures and their numbers as files: for print, for scripts, and for `dvc plots`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.layout_engine import ConstrainedLayoutEngine

from volclass.core.output import write_table
from volclass.core.plotting import ACCENT, save_pdf
from volclass.report.page import Block, DataTable, Folded, Plot

_TOP_FEATURES = 10
_MARK_IN = 0.12


def unfolded(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from unfolded(block.blocks) if isinstance(block, Folded) else [block]


def mark_synthetic(plot: Plot) -> None:
    if isinstance(layout := plot.figure.get_layout_engine(), ConstrainedLayoutEngine):
        strip = _MARK_IN / plot.figure.get_figheight()
        layout.set(rect=(0, strip, 1, 1 - strip))
    plot.figure.text(1, 0, "Synthetic data", ha="right", va="bottom", size=7, c=ACCENT)


def save_figures(blocks: Sequence[Block], folder: Path, synthetic: bool) -> None:
    """A PDF of each plot, and a CSV file of its numbers and of each table that has a name."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = {}
    for block in unfolded(blocks):
        if isinstance(block, Plot):
            if synthetic:
                mark_synthetic(block)
            _ = block.image  # It finds the layout.
            save_pdf(block.figure, folder / f"{block.name}.pdf")
            if block.numbers is not None:
                tables[block.name] = block.numbers
        elif isinstance(block, DataTable) and block.name:
            tables[block.name] = block.rows
    for name, table in tables.items():
        write_table(table.assign(synthetic=True) if synthetic else table, folder / f"{name}.csv")


def _a_row_an_item(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.loc[cells.index.repeat(cells["items"].round()), ["label", "predicted"]]


def _leading_features(table: pd.DataFrame) -> pd.DataFrame:
    means = table.groupby("feature")["permutation_importance"].mean()
    return means.nlargest(_TOP_FEATURES).reset_index()


def _by_day(counts: pd.DataFrame) -> pd.DataFrame:
    """DVC's templates have no time axis, so days count from the first bin."""
    starts = pd.to_datetime(counts["start"])
    return counts[["start", "events"]].assign(day=(starts - starts.min()) / pd.Timedelta(days=1))


_FOR_DVC: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "confusion_matrix": _a_row_an_item,
    "class_f1": lambda table: table[["class", "f1"]].dropna(),
    "reliability": lambda table: table[["confidence", "accuracy"]],
    "permutation_importance": _leading_features,
    "event_counts": _by_day,
    "agreement_by_class": lambda table: (
        table[["Class", "ICC(2,k)"]].set_axis(["class", "icc"], axis=1).dropna()
    ),
}
"""The subjects under `plots` in dvc.yaml, and the shape that each one's template takes."""


def save_dvc_plots(figures: Path, plots: Path) -> None:
    """From the saved numbers, a folder for each subject with a file for each set or model."""
    for subject, shaped in _FOR_DVC.items():
        (plots / subject).mkdir(parents=True, exist_ok=True)
        for file in figures.rglob(f"{subject}.csv"):
            # A class may be called NA, or 007.
            names = dict.fromkeys(["label", "predicted", "class", "Class"], str)
            table = pd.read_csv(file, dtype=names, keep_default_na=False, na_values=[""])
            owner = [*file.parent.relative_to(figures).parts, *table.filter(["synthetic"])]
            if len(rows := shaped(table)):
                write_table(rows, plots / subject / f"{'.'.join(owner)}.csv")
