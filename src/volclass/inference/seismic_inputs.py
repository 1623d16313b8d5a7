"""A waveform file, as a model takes it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.files import read_json
from volclass.inference.card import STATION_TERMS_FILE, Card
from volclass.inference.inputs import Input
from volclass.seismic.event_features import measure_event
from volclass.seismic.event_files import EventReader, Source
from volclass.seismic.features import FEATURE_NAMES
from volclass.seismic.inventory import Inventory
from volclass.seismic.preprocessing import VERSIONS
from volclass.seismic.quality import Reason
from volclass.seismic.settings import WindowSettings
from volclass.seismic.spectra import spectrogram_picture
from volclass.seismic.station_terms import read_station_terms
from volclass.seismic.windows import Window

SENSORS_FILE = "sensors.parquet"
"""The metadata of the stations that a model was trained on, if it had any."""
CHANNELS_FILE = "channels.json"
"""The channels that were named for its training, if any were."""


def spectrogram_frame(cuts: Sequence[Window], window: WindowSettings, size_px: int) -> np.ndarray:
    """The first station's spectrogram, as an opaque RGBA picture."""
    picture = spectrogram_picture(cuts[0].samples, window, size_px)
    return np.pad(picture, [(0, 0), (0, 0), (0, 1)], constant_values=255)


def trained_inventory(folder: Path) -> Inventory:
    sensors, channels = folder / SENSORS_FILE, folder / CHANNELS_FILE
    return Inventory(
        pd.read_parquet(sensors) if sensors.exists() else None,
        read_json(channels) if channels.exists() else (),
    )


def model_reader(card: Card, folder: Path) -> EventReader:
    """What cuts a file as the model's training did, and refuses one that is not an event."""
    return EventReader(
        card.window or WindowSettings(),
        trained_inventory(folder),
        VERSIONS[card.preprocessing],
        refuses=(Reason.NO_EVENT, Reason.CONTINUOUS),
    )


def input_maker(card: Card, folder: Path) -> Callable[[Source | list[Window]], Input]:
    """It takes a file, or the windows that a `model_reader` has cut from one."""
    reader = model_reader(card, folder)

    def cut(event: Source | list[Window]) -> list[Window]:
        return event if isinstance(event, list) else reader.cut(event)

    if network := card.network:
        return lambda event: Input(spectrogram_frame(cut(event), reader.window, network.size_px))
    terms = read_station_terms(folder / STATION_TERMS_FILE)
    columns = card.feature_positions(FEATURE_NAMES)
    return lambda event: Input(
        features=measure_event(cut(event), reader.window, reader.steps, terms)[columns]
    )
