"""Changing `params.yaml` and keeping the user's comments."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from volclass.core.files import replacing
from volclass.pipeline.params import load_params

ABSENT = object()
"""The value that removes a key."""


def set_param(root: Path, keys: Sequence[str], value: Any) -> None:
    """Set the parameter that `keys` lead to."""
    set_params(root, {tuple(keys): value})


def set_params(root: Path, changes: Mapping[tuple[str, ...], Any]) -> None:
    """Make all the changes, or none if the result would not be valid."""
    yaml = YAML()
    yaml.width = 4096
    params = yaml.load(root / "params.yaml")
    for (*parents, key), value in changes.items():
        section = params
        for parent in parents:
            section = section.setdefault(parent, CommentedMap())
            section.fa.set_block_style()
        if value is ABSENT:
            del section[key]
        else:
            section[key] = _styled(value)
    with replacing(root / "params.yaml") as draft:
        yaml.dump(params, draft, transform=_spaced)
        load_params(draft)


def _spaced(text: str) -> str:
    """A replaced section loses the blank line that followed it."""
    return re.sub(r"^([^#\n].*\n)(?=\w)", r"\1\n", text, flags=re.M)


def _styled(value: Any) -> Any:
    if isinstance(value, Mapping):
        return CommentedMap({key: _styled(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        row = CommentedSeq(map(_styled, value))
        row.fa.set_flow_style()
        return row
    return value.as_posix() if isinstance(value, Path) else value
