"""The report on a folder of labelled event files."""

from collections.abc import Iterator

import pandas as pd

from volclass.core.tables import read_table
from volclass.pipeline.items.event_windows import item_windows
from volclass.pipeline.project import Project
from volclass.report.event_figures import index_histogram
from volclass.report.event_panel import EventPainter
from volclass.report.page import Block, DataTable, Gallery, Paragraph, Picture, Section

_CLASSES_SHOWN = 12


def section(project: Project, name: str) -> Section:
    window = project.params.labelled_waveforms[name].window
    folder = project.set_dir(name, "features")
    items = pd.read_parquet(folder / "items.parquet").set_index("item")
    items["label"] = items["label"].replace("", "Unlabelled")
    features = pd.read_parquet(folder / "features.parquet").set_index("item")
    left_out = read_table(folder / "left_out.csv", {}, required=["item", "reason"]).cells
    blocks: list[Block] = [
        Paragraph(
            f"{len(items):,} of {len(items) + len(left_out):,} event files were measured, in "
            f"windows of {window.length_s:g} s and one band for all, "
            f"{window.band_hz[0]:g}–{window.top_hz:g} Hz."
        )
    ]
    if len(items):
        blocks += _classes(project, name, items, features)
    if len(left_out):
        blocks.append(DataTable(left_out.rename(columns=str.capitalize), "Files left out."))
    return Section(f"Labelled waveforms: {name}", blocks, synthetic=project.set_is_synthetic(name))


def _classes(
    project: Project, name: str, items: pd.DataFrame, features: pd.DataFrame
) -> Iterator[Block]:
    by_class = features.groupby(items["label"])
    table = pd.DataFrame({"Events": by_class.size()})
    if "sample" in items:
        table["Sites"] = items.groupby("label")["sample"].nunique()
    table["Median duration (s)"] = by_class["duration_s"].median()
    table["Median centroid (Hz)"] = by_class["centroid_hz"].median()
    yield DataTable(table.rename_axis("Class").reset_index(), decimals=1)
    from_median = (features - by_class.transform("median")).abs() / features.std()
    typical = from_median.sum(axis=1).groupby(items["label"]).idxmin().head(_CLASSES_SHOWN)
    painter = EventPainter(project.params.labelled_waveforms[name].window)
    windows = item_windows(project, name, list(typical))
    yield Gallery(
        [
            Picture(painter.main(windows[item][0]), str(label), [item])
            for label, item in typical.items()
        ],
        "The event whose features lie nearest its class's median.",
        width_px=280,
    )
    if features["frequency_index"].notna().all():
        histogram = index_histogram(features["frequency_index"], items["label"])
        yield Picture(histogram, "The frequency index of each class.")
