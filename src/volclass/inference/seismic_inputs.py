"""A waveform file, as a model takes it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from volclass.inference.card import STATION_TERMS_FILE, Card
from volclass.inference.inputs import Input
from volclass.seismic.event_files import cut_event, measure_event
from volclass.seismic.features import FEATURE_NAMES
from volclass.seismic.settings import WindowSettings
from volclass.seismic.spectra import spectrogram_picture
from volclass.seismic.station_terms import read_station_terms
from volclass.seismic.windows import Window


def spectrogram_frame(cuts: Sequence[Window], window: WindowSettings, size_px: int) -> np.ndarray:
    """The first station's spectrogram, as an opaque RGBA picture."""
    picture = spectrogram_picture(cuts[0].samples, window, size_px)
    return np.pad(picture, [(0, 0), (0, 0), (0, 1)], constant_values=255)


def input_maker(card: Card, folder: Path) -> Callable[[bytes], Input]:
    window = card.window or WindowSettings()
    if network := card.network:
        return lambda file: Input(
            spectrogram_frame(cut_event(file, window), window, network.size_px)
        )
    terms = read_station_terms(folder / STATION_TERMS_FILE)
    columns = card.feature_positions(FEATURE_NAMES)
    return lambda file: Input(features=measure_event(file, window, terms=terms).features[columns])
