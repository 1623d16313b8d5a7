from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from volclass.core.files import write_text
from volclass.core.items import Preprocessor
from volclass.datasets.dataset import FileDataset


@dataclass
class Scaled(Preprocessor):
    feature_names: ClassVar = ["value"]
    gain: float

    def read(self, source):
        return float(source)

    def features(self, item):
        return np.array([self.gain * item])


class Numbers(FileDataset):
    def preprocessor(self):
        return Scaled(**self.params.options)


def test_features_of_other_options_are_not_served_from_the_cache(make_project, monkeypatch):
    monkeypatch.setattr("volclass.datasets.dataset.fingerprint", lambda *code: "")
    for gain in (1, 2):
        entry = {"type": "numbers", "path": "numbers", "options": {"gain": gain}}
        project = make_project(datasets={"n": entry})
        write_text("3", project.root / "numbers/one.txt")
        (dataset := Numbers(project, "n", "numbers")).measure()
        assert dataset.features()["value"].tolist() == [3 * gain]
