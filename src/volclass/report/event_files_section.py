"""The report on a folder of labelled event files."""

from collections.abc import Iterator

import pandas as pd

from volclass.datasets.events import EventFiles
from volclass.report.event_figures import index_histogram
from volclass.report.page import Block, DataTable, Gallery, Paragraph, Picture, Plot, Section
from volclass.seismic.panels import EventPainter

_CLASSES_SHOWN = 12


def event_files_section(dataset: EventFiles) -> Section:
    window, features, items = dataset.window, dataset.features(), dataset.items()
    items = items.assign(label=items["label"].replace("", "Unlabelled"))
    left_out = dataset.measured.left_out.reset_index()
    blocks: list[Block] = [
        Paragraph(
            f"{len(items):,} of {len(items) + len(left_out):,} event files were measured, in "
            f"windows of {window.length_s:g} s and one band for all, "
            f"{window.band_hz[0]:g}–{window.top_hz:g} Hz."
        )
    ]
    if len(items):
        blocks += _classes(dataset, items, features)
    if len(left_out):
        blocks.append(DataTable(left_out.rename(columns=str.capitalize), "Files left out."))
    return Section(f"Labelled waveforms: {dataset.name}", blocks, dataset.synthetic)


def _classes(dataset: EventFiles, items: pd.DataFrame, features: pd.DataFrame) -> Iterator[Block]:
    by_class = features.groupby(items["label"])
    table = pd.DataFrame({"Events": by_class.size()})
    if "sample" in items:
        table["Sites"] = items.groupby("label")["sample"].nunique()
    table["Median duration (s)"] = by_class["duration_s"].median()
    table["Median centroid (Hz)"] = by_class["centroid_hz"].median()
    yield DataTable(table.rename_axis("Class").reset_index(), decimals=1)
    from_median = (features - by_class.transform("median")).abs() / features.std()
    typical = from_median.sum(axis=1).groupby(items["label"]).idxmin().head(_CLASSES_SHOWN)
    painter = EventPainter(dataset.window)
    windows = dataset.windows(list(typical))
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
        numbers = items[["label"]].join(features["frequency_index"]).reset_index()
        caption = "The frequency index of each class."
        yield Plot("frequency_index_histogram", histogram, caption, numbers)
