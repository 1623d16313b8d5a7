"""What the champion makes of a catalogue, and the events that most need an expert."""

from collections.abc import Iterator

import pandas as pd

from volclass.core.tables import read_table
from volclass.pipeline.items.event_windows import item_windows
from volclass.pipeline.project import Project
from volclass.report.event_panel import EventPainter
from volclass.report.page import Block, DataTable, Gallery, Heading, Paragraph, Picture

_PANELS = 6


def read_classified(project: Project, name: str) -> pd.DataFrame:
    """`label`, `unfamiliar` and a column for each class, by event. Empty without a champion."""
    path = project.classified_dir(name) / "events.csv"
    if not path.is_file() or not path.read_bytes().strip():
        return pd.DataFrame({"label": pd.Series(dtype=str)})
    table = read_table(path, {}, required=["event", "label"])
    classes = table.cells.columns.difference(["event", "label", "unfamiliar"], sort=False)
    classified = table.cells.assign(**{column: table.numbers(column) for column in classes})
    if "unfamiliar" in table:
        classified["unfamiliar"] = classified["unfamiliar"].eq("True")
    return classified.set_index("event")


def class_blocks(project: Project, name: str, events: pd.DataFrame) -> Iterator[Block]:
    classified = read_classified(project, name)
    classified = classified[classified.index.isin(events.index[events["measured"]])]
    if classified.empty:
        yield Paragraph(
            "No champion fits this catalogue's window and band yet, so nothing is classified."
        )
        return
    probabilities = classified.drop(columns=["label", "unfamiliar"])
    totals = pd.DataFrame(
        {
            "Likeliest for": classified["label"].value_counts(),
            "Sum of probabilities": probabilities.sum(),
            "Unfamiliar": classified.groupby("label")["unfamiliar"].sum(),
        }
    ).fillna(0)
    totals = totals.astype({"Likeliest for": int, "Unfamiliar": int}).rename_axis("Class")
    yield DataTable(totals.reset_index(), "Events in each class, by the champion.", decimals=1)
    # Unfamiliar events first, and then those whose likeliest class is least likely.
    doubt = (classified["unfamiliar"] - probabilities.max(axis=1)).nlargest(_PANELS)
    painter = EventPainter(project.params.catalogues[name].window)
    yield Heading("The events that most need an expert")
    yield Gallery(
        [
            Picture(
                painter.main(cuts[0]),
                f"{event}, {events.at[event, 'time']:%Y-%m-%d %H:%M:%S}",
                [_verdict(probabilities.loc[event], bool(classified.at[event, "unfamiliar"]))],
            )
            for event, cuts in item_windows(project, name, list(doubt.index)).items()
        ],
        "Those unlike anything that the champion was trained on, then those it is least sure of.",
        width_px=280,
    )


def _verdict(probabilities: pd.Series, unfamiliar: bool) -> str:
    likeliest = ", ".join(f"{label} {p:.0%}" for label, p in probabilities.nlargest(3).items())
    return f"Unfamiliar. {likeliest}" if unfamiliar else likeliest
