"""What the commands show on standard error: the library's messages, and progress bars."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from volclass.core.progress import draw_progress_with


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_messages() -> None:
    log = logging.getLogger("volclass")
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO)
    # A library that sets up the root logger would print each message again.
    log.propagate = False
    draw_progress_with(_bar)


def _bar(items: Iterable[Any], description: str, total: int | None) -> Iterable[Any]:
    """Shown once a step has taken two seconds. A log gets fewer updates."""
    from tqdm import tqdm

    return tqdm(items, description, total, delay=2, mininterval=0.2 if sys.stderr.isatty() else 10)
