"""Keeping the ids that a project's ratings are filed under."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from volclass.core.errors import InputError
from volclass.pipeline.params.editing import set_param
from volclass.pipeline.project import Project
from volclass.seismic.catalogue import ids_from_times
from volclass.seismic.catalogue_table import read_catalogue_table


def keep_event_ids(project: Project) -> Iterator[str]:
    """A heading that is newly recognised must not rename events that went by their times."""
    for name, params in project.params.catalogues.items():
        last_run = project.set_dir(name, "catalogue") / "events.parquet"
        if "event" in params.columns or not last_run.exists():
            continue
        events = pd.read_parquet(last_run, columns=["event", "time"])
        if events.empty or not events["event"].eq(ids_from_times(events["time"])).all():
            continue
        columns = {str(key): heading for key, heading in params.columns.items()}
        # A file that cannot be read stops the next run, which says why.
        with suppress(InputError):
            source = read_catalogue_table(project.input_path(params.catalogue), columns)
            heading = source.heading("event")
            if heading and not events["event"].isin(source.cells(heading)).any():
                set_param(project.root, ("catalogues", name, "columns", "event"), "")
                yield (
                    f"Set catalogues.{name}.columns.event to '', so that its events keep their "
                    f"times as ids, and not those under {heading.text}."
                )
