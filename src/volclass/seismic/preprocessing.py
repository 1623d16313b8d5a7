"""The versions of how a recording becomes windows and features.

A model names the version that it was trained with, and is always given that one. So a change to
any output needs a new version, and a switch here that keeps the released ones as they were.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preprocessing:
    weights_stations: bool = True
    """By signal-to-noise ratio. Otherwise every station counts alike."""
    finds_flat_tops: bool = True
    """Otherwise only samples that equal the extreme count as clipped."""
    uses_metadata: bool = True
    """Dip, units, response and epoch. Otherwise a channel is what its code says."""


VERSIONS = {
    1: Preprocessing(weights_stations=False, finds_flat_tops=False, uses_metadata=False),
    2: Preprocessing(),
}
VERSION = max(VERSIONS)
"""What new models are trained with."""
CURRENT = VERSIONS[VERSION]
