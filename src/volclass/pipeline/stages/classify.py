"""Classify a whole catalogue, if the champion was trained for its window and band."""

import pandas as pd

from volclass.core.files import write_text
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.inference.card import SYNTHETIC_WARNING
from volclass.pipeline.champion import misfit, predict_set, published_champions
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    folder, card = project.classified_dir(name), published_champions(project).get("seismic")
    if (reason := misfit(project, name, card)) or card is None:
        note = f"{name} is not classified. {reason}"
    else:
        from volclass.seismic.quakeml_export import write_quakeml

        classified = predict_set(project, name).rename(columns={"item": "event"})
        write_table(classified, folder / "events.csv")
        events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
        write_quakeml(events, classified, folder / "events.xml", card.synthetic)
        note = f"{name}: {len(classified):,} events classified by {card.title}."
        note += f" {SYNTHETIC_WARNING}" if card.synthetic else ""
    write_text(note + "\n", folder / "note.txt")
    say(note)
