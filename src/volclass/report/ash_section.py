"""An ash data set in the report: what it holds, and the componentry of its labelled grains."""

import pandas as pd

from volclass.ash.componentry import grain_numbers, labelled_componentry
from volclass.datasets.dataset import Dataset
from volclass.datasets.splitting import join_labels
from volclass.report.ash_shares import overview_blocks, recycled_note, sample_blocks
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Gallery,
    Heading,
    Paragraph,
    Picture,
    Section,
)

_EXAMPLES = 8
_NO_LABEL = "no label"


def ash_section(dataset: Dataset) -> Section:
    items, left_out = dataset.items().reset_index(), dataset.measured.left_out.reset_index()
    # Grains that were rated for being doubtful would bias the shares, and have no truth.
    truth = join_labels(dataset).truth
    if not (truth := truth[truth.any(axis=1)]).empty:
        items["label"] = items["item"].map(truth.idxmax(axis=1)).fillna("")
    grains = items[~grain_numbers(items).duplicated()]
    grains = grains.assign(label=grains["label"].replace("", _NO_LABEL))
    summary = f"{len(items)} pictures of {len(grains)} grains; {len(left_out)} could not be used."
    blocks: list[Block] = [Paragraph(summary)]
    if len(left_out):
        blocks.append(Folded("What was left out, and why", [DataTable(left_out)]))
    if len(grains):
        blocks += [_counts(grains), *_examples(dataset, grains)]
    if items["label"].ne("").any():
        blocks += _componentry(dataset, items)
    return Section(f"Ash: {dataset.name}", blocks, dataset.synthetic)


def _counts(grains: pd.DataFrame) -> DataTable:
    samples = grains.reindex(columns=["sample"], fill_value="")["sample"].replace("", "not stated")
    counts = pd.crosstab(samples.rename("Sample"), grains["label"])
    return DataTable(counts.reset_index(), "Grains by sample and class")


def _examples(dataset: Dataset, grains: pd.DataFrame) -> list[Block]:
    chosen = grains.sample(frac=1, random_state=0).groupby("label").head(_EXAMPLES)
    views = dataset.views(list(chosen["item"]), full=False)
    return [
        Gallery([Picture(views[item].pictures["thumbnail"], "") for item in items], str(label), 100)
        for label, items in chosen.groupby("label")["item"]
    ]


def _componentry(dataset: Dataset, items: pd.DataFrame) -> list[Block]:
    found = labelled_componentry(items, dataset.params.componentry)
    tables = [block for sample in found.samples for block in sample_blocks(found, sample)]
    return [
        Heading("Componentry of the labelled grains"),
        *overview_blocks(found),
        Folded("Each sample's shares and detection limit", tables),
        *recycled_note(found),
    ]
