"""Errors that the user can put right, shown without a traceback."""

from pathlib import Path


class InputError(Exception):
    """Bad input, with a message that names the cause and, where it can, the cure."""


def row_error(path: Path | str, row: int, problem: str) -> InputError:
    """An error at `row`, counted from 1 as a spreadsheet shows it."""
    return InputError(f"{path}, row {row}: {problem}")
