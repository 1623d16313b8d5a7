"""A third kind of item: a gas spectrum, as one number a line. The test puts it in `datasets/`."""

from typing import ClassVar

import numpy as np

from volclass.core.errors import InputError
from volclass.core.items import Preprocessor
from volclass.datasets.dataset import FileDataset

CHANNELS = 24


class GasPreprocessor(Preprocessor):
    column: ClassVar = "spectrum"
    feature_names: ClassVar = [f"band_{number}" for number in range(CHANNELS)]

    def read(self, source):
        values = (source if isinstance(source, bytes) else source.read_bytes()).split()
        if len(values) != CHANNELS:
            raise InputError(f"it has {len(values)} channels.")
        return np.array(values, float)

    def features(self, item):
        return item / item.sum()


class GasSpectra(FileDataset):
    def preprocessor(self):
        return GasPreprocessor()
