"""A request to the model server, and its answer."""

import binascii
import math
from functools import partial
from time import monotonic

import pandas as pd

from volclass.core.errors import InputError
from volclass.models.card import SYNTHETIC_WARNING
from volclass.models.classifier import Classifier

_MAX_ROWS = 1000
_MAX_CELL_BYTES = 64 * 2**20
_ROWS_AT_ONCE = 32


def answer(
    classifier: Classifier, request: pd.DataFrame, timeout_s: float = math.inf
) -> pd.DataFrame:
    """A row for each of the request's, or an `InputError` that names the first bad one.

    The server drops an answer after `timeout_s`, so one that would come later is refused early.
    """
    column, card = classifier.preprocessor.column, classifier.card
    if not 0 < len(request) <= _MAX_ROWS:
        raise InputError(f"A request holds 1 to {_MAX_ROWS} rows; this one has {len(request)}.")
    files = [partial(_file_bytes, cell) for cell in request[column]]
    tables, durations_s = [], list[float]()
    for start in range(0, len(files), _ROWS_AT_ONCE):
        # The first rows also pay for compiling, so they do not show the pace.
        if len(durations_s) > 1:
            _check_time(durations_s, len(files) - start, timeout_s)
        began = monotonic()
        classified = classifier.classify(files[start : start + _ROWS_AT_ONCE])
        durations_s.append(monotonic() - began)
        for position, problem in classified.problems.items():
            raise InputError(f"{column}, row {start + position + 1}: {problem}")
        tables.append(classified.table)
    warning = {"warning": SYNTHETIC_WARNING} if card.synthetic else {}
    return pd.concat(tables, ignore_index=True).assign(**warning, model_version=card.model_version)


def _check_time(durations_s: list[float], rows_left: int, timeout_s: float) -> None:
    row_s = min(durations_s) / _ROWS_AT_ONCE
    if (needed_s := sum(durations_s) + rows_left * row_s) > timeout_s:
        raise InputError(
            f"This request would take {needed_s:.0f} s or more, and the server's timeout is "
            f"{timeout_s:g} s. Send {max(int(timeout_s / row_s / 2), 1)} rows at a time, or start "
            f"the server with --timeout {math.ceil(2 * needed_s)}."
        )


def _file_bytes(cell: object) -> bytes:
    if not isinstance(cell, str | bytes) or not cell:
        raise InputError("it is empty.")
    if len(cell) > _MAX_CELL_BYTES:
        raise InputError(f"it is over the limit of {_MAX_CELL_BYTES >> 20} MB.")
    if isinstance(cell, bytes):
        return cell
    try:
        return binascii.a2b_base64("".join(cell.split()), strict_mode=True)
    except ValueError:
        raise InputError("it is not base64.") from None
