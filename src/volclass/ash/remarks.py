"""What users should know of how their pictures were read, said once for them all."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from volclass.core.progress import say

BY_OPTION = "--bit-depth"
BY_PARAMS = "`bit_depth` for the data set in params.yaml"


class Remarks(NamedTuple):
    inferred_bits: int = 0
    """The bit depth, if it had to be inferred."""
    misread: bool = False
    """Whether an earlier model's preprocessing gave other pixels than today's would."""


NO_REMARKS = Remarks()


def reading_notes(remarks: Mapping[str, Remarks], setting: str = BY_OPTION) -> list[str]:
    """Of files by their names. `setting` is how the user can set the bit depth."""
    notes = []
    by_depth: dict[int, list[str]] = {}
    for name, remark in remarks.items():
        if remark.inferred_bits:
            by_depth.setdefault(remark.inferred_bits, []).append(name)
    if by_depth:
        depths = [f"{bits} bits for {_some(names)}" for bits, names in sorted(by_depth.items())]
        notes.append(
            f"No tag gives the bit depth, so it was inferred from the values: {'; '.join(depths)}. "
            f"A very dark picture can pass for one of fewer bits. To set the depth, use {setting}."
        )
    if misread := [name for name, remark in remarks.items() if remark.misread]:
        notes.append(
            "The model is from volclass 0.2.0, so it is given pictures as that version read "
            f"them. For {_some(misread)}, the bit depth, pages or colours are then wrong. "
            "Retrain the model with `dvc repro`, to have them read correctly."
        )
    return notes


def tell_remarks(remarks: Mapping[str, Remarks], setting: str = BY_OPTION) -> None:
    for note in reading_notes(remarks, setting):
        say(note)


def _some(names: Sequence[str]) -> str:
    return PurePath(names[0]).name + f" and {len(names) - 1:,} more" * (len(names) > 1)
