"""A picture of a grain, as a model takes it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from volclass.ash.framing import frame_grain
from volclass.ash.images import read_grain
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.remarks import BY_PARAMS, Remarks, tell_remarks
from volclass.inference.card import Card
from volclass.inference.inputs import Input


def input_maker(card: Card, folder: Path) -> Callable[[bytes | np.ndarray], Input]:
    preprocessing = Preprocessing.of_model(card.preprocessing, folder)
    told: set[Remarks] = set()
    if card.features:
        from volclass.ash.features import FEATURE_NAMES, grain_features

        columns = card.feature_positions(FEATURE_NAMES)

    def read(content: bytes) -> np.ndarray:
        grain = read_grain(content, preprocessing)
        if grain.remarks not in told:
            told.add(grain.remarks)
            tell_remarks({"some pictures": grain.remarks}, f"{BY_PARAMS}, and retrain")
        return grain.pixels

    def make(item: bytes | np.ndarray) -> Input:
        grain = read(item) if isinstance(item, bytes) else item
        return Input(
            frame_grain(grain, card.network.size_px) if card.network else None,
            grain_features(grain)[columns] if card.features else None,
        )

    return make
