"""A request to the model server, and its answer."""

import binascii
from functools import partial

import pandas as pd

from volclass.core.errors import InputError
from volclass.models.card import SYNTHETIC_WARNING
from volclass.models.classifier import Classifier

_MAX_ROWS = 1000
_MAX_CELL_BYTES = 64 * 2**20


def answer(classifier: Classifier, request: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the request's, or an `InputError` that names the first bad one."""
    column = classifier.preprocessor.column
    if not 0 < len(request) <= _MAX_ROWS:
        raise InputError(f"A request holds 1 to {_MAX_ROWS} rows; this one has {len(request)}.")
    classified = classifier.classify([partial(_file_bytes, cell) for cell in request[column]])
    for position, problem in classified.problems.items():
        raise InputError(f"{column}, row {position + 1}: {problem}")
    if classifier.card.synthetic:
        return classified.table.assign(warning=SYNTHETIC_WARNING)
    return classified.table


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
