"""An ash data set in the report: what it holds, and the componentry of its labelled grains."""

import pandas as pd

from volclass.ash.componentry import grain_numbers, labelled_componentry
from volclass.pipeline.items.ash_views import ash_views
from volclass.pipeline.modelling.labelling import join_labels
from volclass.pipeline.project import Project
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


def section(project: Project, name: str) -> Section:
    items, left_out = (
        pd.read_parquet(project.set_dir(name, "features") / f"{table}.parquet")
        for table in ("items", "left_out")
    )
    # Grains that were rated for being doubtful would bias the shares, and have no truth.
    truth = join_labels(project, name, items).truth
    if not (truth := truth[truth.any(axis=1)]).empty:
        items["label"] = items["item"].map(truth.idxmax(axis=1)).fillna("")
    grains = items[~grain_numbers(items).duplicated()]
    grains = grains.assign(label=grains["label"].replace("", _NO_LABEL))
    summary = f"{len(items)} pictures of {len(grains)} grains; {len(left_out)} could not be used."
    blocks: list[Block] = [Paragraph(summary)]
    if len(left_out):
        blocks.append(Folded("What was left out, and why", [DataTable(left_out)]))
    if len(grains):
        blocks += [_counts(grains), *_examples(project, name, grains)]
    if items["label"].ne("").any():
        blocks += _componentry(project, name, items)
    return Section(f"Ash: {name}", blocks, project.set_is_synthetic(name))


def _counts(grains: pd.DataFrame) -> DataTable:
    samples = grains.reindex(columns=["sample"], fill_value="")["sample"].replace("", "not stated")
    counts = pd.crosstab(samples.rename("Sample"), grains["label"])
    return DataTable(counts.reset_index(), "Grains by sample and class")


def _examples(project: Project, name: str, grains: pd.DataFrame) -> list[Block]:
    chosen = grains.sample(frac=1, random_state=0).groupby("label").head(_EXAMPLES)
    views = ash_views(project, name, list(chosen["item"]), full=False)
    return [
        Gallery([Picture(views[item].pictures["thumbnail"], "") for item in items], str(label), 100)
        for label, items in chosen.groupby("label")["item"]
    ]


def _componentry(project: Project, name: str, items: pd.DataFrame) -> list[Block]:
    found = labelled_componentry(items, project.params.ash[name].componentry)
    tables = [block for sample in found.samples for block in sample_blocks(found, sample)]
    return [
        Heading("Componentry of the labelled grains"),
        *overview_blocks(found),
        Folded("Each sample's shares and detection limit", tables),
        *recycled_note(found),
    ]
