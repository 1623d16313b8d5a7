"""Fetch a catalogue from an FDSN event service."""

from datetime import UTC, datetime, timedelta

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.project import Project
from volclass.seismic.fdsn_queries import query_events


def run(project: Project, name: str) -> None:
    asked = project.params.downloads.events[name]
    subset = project.params.catalogues[name].subset
    end = asked.end or datetime.now(UTC).date() + timedelta(days=1)
    events = query_events(asked.service, asked.start, end, subset)
    write_table(events.drop(columns="label"), project.set_dir(name, "fdsn") / "events.csv")
    say(f"{name}: {len(events):,} events from {asked.service}.")
