"""What an earthquake and an ash particle have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["ash", "seismic"]


@dataclass(frozen=True)
class ItemViews:
    """What an expert sees of an item. Nothing in it tells the place, time or station."""

    pictures: Mapping[str, bytes]
    """PNGs. Always `main` and `thumbnail`; an event adds `longer` and, if any, `stations`."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """Such as {"Depth": "3.1 km"}."""
