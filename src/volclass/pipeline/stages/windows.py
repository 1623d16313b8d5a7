"""Cut each event at its nearest stations, and say why any was left out."""

import numpy as np
import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.items.event_windows import cut_catalogue, set_inventory
from volclass.pipeline.project import Project
from volclass.seismic.archive import DAY_S, Archive
from volclass.seismic.catalogue_windows import EventCuts
from volclass.seismic.channels import describe_channels
from volclass.seismic.inventory import epoch_seconds
from volclass.seismic.preprocessing import CURRENT
from volclass.seismic.quality import Reason
from volclass.seismic.sensors import measured_epochs
from volclass.seismic.uptime import daily_uptime
from volclass.seismic.windows import Window

_FILES_SHOWN = 5
_NOT_RECORDED = [
    Reason.NO_DATA,
    Reason.GAP,
    Reason.FLAT,
    Reason.TRUNCATED,
    Reason.UNREADABLE,
    Reason.MISNAMED,
]


def run(project: Project, name: str) -> None:
    params = project.params.catalogues[name]
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    archive, inventory = Archive(project.input_path(params.waveforms)), set_inventory(project, name)
    if passed_over := measured_epochs(inventory, archive.channels)[1]:
        say(f"{name}: passed over {describe_channels(passed_over)}.")
    cuts = cut_catalogue(project, name, archive, inventory, CURRENT)
    attempts = _attempts(cuts)
    left_out = pd.DataFrame(
        [
            (cut.event, *map(str, cut.why_left_out(params.nearest)))
            for cut in cuts
            if not cut.windows
        ],
        columns=["event", "reason", "detail"],
    )
    folder = project.set_dir(name, "windows")
    write_table(attempts, folder / "attempts.parquet")
    for suffix in ("csv", "parquet"):
        write_table(left_out.astype(str), folder / f"left_out.{suffix}")
    write_table(_uptime(archive, attempts, events), folder / "uptime.parquet")
    samples = np.array([window.samples for cut in cuts for window in cut.windows], np.float32)
    np.save(folder / "windows.npy", samples.reshape(-1, params.window.samples))
    say(f"{name}: windows for {len(events) - len(left_out):,} of {len(events):,} events.")
    if len(left_out):
        counts = ", ".join(f"{n:,} {why}" for why, n in left_out["reason"].value_counts().items())
        say(f"Left out: {counts}. See {(folder / 'left_out.csv').relative_to(project.root)}.")
    for file, problem in list(archive.problems.items())[:_FILES_SHOWN]:
        say(f"{file}: {problem.detail}")
    if (more := len(archive.problems) - _FILES_SHOWN) > 0:
        say(f"{more} more files are unreadable, truncated or misnamed.")


def _attempts(cuts: list[EventCuts]) -> pd.DataFrame:
    """A row for each channel tried. Those with no `fault` are the rows of windows.npy, in order."""
    rows = [
        (cut.event, arrival.channel, arrival.distance_km)
        + (
            (result.start_s, result.onset_s, "", result.snr, result.sensor)
            if isinstance(result, Window)
            else (np.nan, arrival.time_s, str(result.reason), np.nan, arrival.sensor.name)
        )
        for cut in cuts
        for arrival, result in cut.attempts
    ]
    types = {"event": str, "channel": str, "distance_km": float, "start_s": float, "onset_s": float}
    types |= {"fault": str, "snr": float, "sensor": str}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _uptime(archive: Archive, attempts: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    days = (epoch_seconds(events["time"]) // DAY_S).astype(int)
    first, last = (days.min(), days.max()) if len(days) else (0, 0)
    spans = archive.recorded_spans(set(attempts["channel"]), first * DAY_S, (last + 1) * DAY_S)
    recorded = ~attempts["fault"].isin(_NOT_RECORDED)
    return daily_uptime(spans, attempts.assign(recorded=recorded), range(first, last + 1))
