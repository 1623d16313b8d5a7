"""Where downloads are kept, and what besides its inputs makes the download of waveforms stale."""

import re
import time
from pathlib import Path

from volclass.core.files import write_text
from volclass.pipeline.params.downloads import WaveformQuery
from volclass.pipeline.project import Project
from volclass.seismic.fdsn import has_login

_UNFINISHED = "last-unfinished.txt"


def store_folder(project: Project, asked: WaveformQuery) -> Path:
    return project.root / "data/downloads" / re.sub(r"[^\w.-]+", "_", asked.address)


def mark_unfinished(project: Project, asked: WaveformQuery) -> None:
    """Make the next run ask again.

    The mark is never removed: back in an earlier state, DVC would restore that state's listing.
    """
    write_text(f"{time.time()}\n", store_folder(project, asked) / _UNFINISHED)


def waveform_download_state(project: Project) -> str:
    """Text that changes when asking again may bring more. It has nothing of a login's content."""
    state = ""
    for asked in project.params.downloads.waveforms.values():
        mark = store_folder(project, asked) / _UNFINISHED
        state += f"\n{has_login(asked.service)} {mark.read_text() if mark.exists() else ''}"
    return state
