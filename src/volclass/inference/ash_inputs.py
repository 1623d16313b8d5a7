"""A picture of a grain, as a model takes it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from volclass.ash.framing import frame_grain
from volclass.ash.images import decode_grain
from volclass.inference.card import Card


def input_maker(card: Card, folder: Path) -> Callable[[bytes | np.ndarray], np.ndarray]:
    def grain(item: bytes | np.ndarray) -> np.ndarray:
        return decode_grain(item) if isinstance(item, bytes) else item

    if network := card.network:
        return lambda item: frame_grain(grain(item), network.size_px)

    from volclass.ash.features import FEATURE_NAMES, grain_features

    columns = card.feature_positions(FEATURE_NAMES)
    return lambda item: grain_features(grain(item))[columns]
