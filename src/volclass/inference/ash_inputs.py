"""A picture of a grain, as a model takes it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from volclass.ash.framing import frame_grain
from volclass.ash.images import decode_grain
from volclass.inference.card import Card
from volclass.inference.inputs import Input


def input_maker(card: Card, folder: Path) -> Callable[[bytes | np.ndarray], Input]:
    if card.features:
        from volclass.ash.features import FEATURE_NAMES, grain_features

        columns = card.feature_positions(FEATURE_NAMES)

    def make(item: bytes | np.ndarray) -> Input:
        grain = decode_grain(item) if isinstance(item, bytes) else item
        return Input(
            frame_grain(grain, card.network.size_px) if card.network else None,
            grain_features(grain)[columns] if card.features else None,
        )

    return make
