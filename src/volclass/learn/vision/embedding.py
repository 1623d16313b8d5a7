"""Embedding pictures: by ONNX Runtime on a CPU, which is quick to start, and by torch on a GPU."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from volclass.core.files import content_hash
from volclass.core.fingerprint import fingerprint
from volclass.core.parallel import spread
from volclass.learn.settings import VitSettings

_VIEW = {"size_px", "patches", "colour_normalisation", "pooling", "int8"}
"""The settings that an embedding depends on."""


@cache
def has_gpu() -> bool:
    """torch takes seconds to import, so it is asked only where a GPU's driver is installed."""
    if not (find_spec("torch") and any(map(shutil.which, ["nvidia-smi", "rocm-smi", "xpu-smi"]))):
        return False

    import torch

    return bool(torch.accelerator.is_available())


@dataclass(frozen=True)
class Embedder:
    """Gives the embedding of each of a list of RGBA input images, `image_px` on a side."""

    weights: Path
    settings: VitSettings
    graph: Path | None
    """The export of the `weights`. Without one, torch does the work."""

    @classmethod
    def pretrained(cls, weights: Path, settings: VitSettings) -> "Embedder":
        """Its graph is exported once, and kept beside Hugging Face's downloads."""
        from huggingface_hub import cached_assets_path

        from volclass.learn.vision.weights import weights_hash

        code = fingerprint("volclass.learn.vision.exporting:export_graph")
        recipe = f"{code}{weights_hash(weights)}{settings.model_dump_json(include=_VIEW)}"
        graph = cached_assets_path("volclass") / f"{content_hash(recipe.encode())[:32]}.onnx"
        if not graph.exists():
            from volclass.learn.vision.exporting import export_graph

            export_graph(weights, settings, graph)
        return cls(weights, settings, graph)

    @property
    def image_px(self) -> int:
        return self.settings.size_px

    @property
    def uses_torch(self) -> bool:
        """A head that learnt from 8-bit embeddings must be given those, on any machine."""
        return self.graph is None or (not self.settings.int8 and has_gpu())

    @property
    def recipe(self) -> str:
        """What its embeddings depend on, apart from the code and the weights."""
        engine = self._network.precision if self.uses_torch else "onnx"
        return f"{self.settings.model_dump_json(include=_VIEW)}{engine}"

    def load(self) -> "Embedder":
        """Do now what the first picture would wait for."""
        _ = self._network if self.uses_torch else self._session
        return self

    def __call__(self, images: Sequence[np.ndarray]) -> np.ndarray:
        if self.uses_torch:
            return self._network.vectors(images)
        return np.stack(spread(partial(self._run, "embedding"), images, "Embedding"))

    def attention(self, images: Sequence[np.ndarray]) -> np.ndarray | None:
        """Where a transformer's last block looks, by image and by row and column of patches."""
        if len(self._session.get_outputs()) == 1:
            return None
        return np.stack([self._run("attention", image) for image in images])

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker loads an engine of its own."""
        return Embedder, (self.weights, self.settings, self.graph)

    @cached_property
    def _network(self) -> Any:
        from volclass.learn.vision.network import Network

        network = Network(self.weights, self.settings)
        network.freeze(network.precision)
        return network

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # A picture to each core wastes less time than all cores on each picture.
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def _run(self, output: str, image: np.ndarray) -> np.ndarray:
        return self._session.run([output], {"image": image})[0]
