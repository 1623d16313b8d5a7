"""A pretrained network on an item's picture: a linear probe, and perhaps fine-tuning."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from volclass.core.files import content_hash, file_hash
from volclass.core.fingerprint import fingerprint
from volclass.learn.settings import Grid, VitSettings
from volclass.models.family import Model, UntrainableError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from volclass.learn.examples import Examples, Inputs
    from volclass.models.card import ModelFolder

log = logging.getLogger(__name__)

_SEEN_FILE = "seen.parquet"
_ATTENTION_ITEMS = 12


@dataclass(frozen=True)
class NetworkModel(Model):
    settings_type: ClassVar = VitSettings
    requirements: ClassVar = "torch transformers opencv-python-headless"

    weights: Path = Path()
    cache: Path = Path()
    scratch: Path = Path()
    head: Any = None
    tuned: Any = None
    """The fitted network, unless only its head has learnt."""
    trained_on: tuple[Any, Any] = (None, None)
    """The inputs of its fit and their embeddings, which cost a pass over every picture."""

    @property
    def takes_features(self) -> bool:
        return bool(self.settings.features)

    @property
    def image_px(self) -> int:
        return int(self.settings.size_px)

    @property
    def cross_validations(self) -> tuple[str, ...]:
        if not self.settings.epochs:
            return super().cross_validations
        return ("cv",) if self.settings.cross_validate else ()

    @cached_property
    def network(self) -> Any:
        from volclass.learn.vision.network import Network

        if (network := self.tuned) is None:
            network = Network(self.weights, self.settings)
            network.head = self.head.to(network.device)
        return network

    def fetch(self, root: Path) -> str:
        """So that a network that was skipped for want of its weights trains once they come."""
        from volclass.learn.vision.weights import MissingWeights, fetch_weights

        hashes = []
        for backbone in dict.fromkeys(trial.backbone for trial in self.settings.candidates()):
            try:
                hashes.append(_weights_hash(fetch_weights(backbone, root)))
            except MissingWeights as missing:
                log.warning(str(missing))
        return " ".join(hashes)

    def candidates(self, root: Path, cache: Path, scratch: Path) -> list[Self]:
        from volclass.learn.vision.weights import MissingWeights, local_weights

        placed = replace(self, cache=cache, scratch=scratch)
        found, missing = [], []
        for settings in self.settings.candidates():
            try:
                weights = local_weights(settings.backbone, root)
                found.append(replace(placed, settings=settings, weights=weights))
            except MissingWeights as error:
                missing.append(str(error))
        if not found:
            raise UntrainableError(missing[0])
        for message in missing:
            log.warning(f"One trial is left out. {message}")
        return found

    def trial(self) -> tuple[str, dict[str, Any]]:
        varied = self.settings.model_dump(include=set(Grid.model_fields))
        return Path(self.settings.backbone).name, varied

    def unseen(self, examples: "Examples") -> tuple["Examples", tuple[str, ...]]:
        from volclass.learn.splits import scored_on_new

        if not (fresh := scored_on_new(examples, self._seen())):
            raise UntrainableError(f"{self.settings.backbone} was trained on the held-out items.")
        return fresh

    def prepare(self, inputs: "Inputs") -> "Inputs":
        """Embed each picture with the untuned backbone, unless an earlier run has."""
        import numpy as np

        from volclass.core.cache import ItemCache, cached
        from volclass.learn.vision.network import best_device, native_precision
        from volclass.learn.vision.recipe import frozen_vectors

        settings, device = self.settings, best_device()
        precision = str(native_precision(device)).removeprefix("torch.")
        view = settings.model_dump_json(include={"patches", "colour_normalisation", "pooling"})
        recipe = content_hash(f"{self._code}{view}{precision}".encode())
        # Without a linear probe, only their width is needed.
        keys = inputs.images.hashes()[: None if settings.linear_probe else 1]
        vectors = cached(
            lambda rows: frozen_vectors(self.weights, settings, inputs.images.take(rows)),
            keys,
            ItemCache(self.cache / "embeddings.sqlite", recipe),
        )
        each = np.broadcast_to(np.stack(vectors), (len(inputs.images), len(vectors[0])))
        if settings.epochs:
            log.info(
                f"Fine-tuning {settings.backbone} on the {device.type.upper()}, in {precision}."
            )
        return replace(inputs, embeddings=np.hstack([each, inputs.features.to_numpy(np.float32)]))

    def fit(self, inputs: "Inputs", probabilities: "np.ndarray", weights: "np.ndarray") -> Self:
        from volclass.learn.vision.recipe import Recipe

        recipe = Recipe(self.settings, inputs, probabilities, weights, self.seed)
        if not self.settings.epochs:
            return replace(self, head=recipe.first_head())
        facts = inputs.images.hashes(), probabilities.tolist(), weights.tolist()
        run = content_hash(f"{self._code}{facts}{self.settings}{self.seed}".encode())[:16]
        network, vectors = recipe.fine_tune(self.weights, self.scratch / f"{run}.safetensors")
        return replace(self, head=network.head, tuned=network, trained_on=(inputs, vectors))

    def vectors(self, inputs: "Inputs") -> "np.ndarray":
        import numpy as np

        if inputs is self.trained_on[0]:
            return self.trained_on[1]
        if inputs.embeddings is not None and not self.settings.epochs:
            return inputs.embeddings
        vectors = self.network.vectors(inputs.images)
        return np.hstack([vectors, inputs.features]) if self.takes_features else vectors

    def logits(self, vectors: "np.ndarray") -> "np.ndarray":
        return self.head.logits(vectors, self.settings.logit_norm_scaling)

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    @classmethod
    def load(cls, folder: Path, settings: VitSettings) -> Self:
        from volclass.learn.vision.network import Network

        network = Network.load(folder, settings)
        return cls(settings, head=network.head, tuned=network)

    def finish(self, folder: "ModelFolder", inputs: "Inputs", examples: "Examples") -> None:
        """Note what it has learnt, for further fine-tuning, and where it looks on a few items."""
        import pandas as pd

        from volclass.core.output import write_table
        from volclass.learn.splits import identities
        from volclass.learn.vision.network import attention_maps

        seen = pd.concat([self._seen(), identities(examples.items)]).drop_duplicates()
        write_table(seen, folder.folder / "network" / _SEEN_FILE)
        if self.network.is_transformer:
            labels = examples.targets.idxmax(axis=1)
            each = max(1, _ATTENTION_ITEMS // labels.nunique())
            shown = labels.sample(frac=1, random_state=0).groupby(labels).head(each).sort_values()
            rows = shown.index.to_numpy()[:_ATTENTION_ITEMS]
            attention = {
                "items": examples.items["item"].to_numpy(str)[rows],
                "labels": labels.to_numpy(str)[rows],
                "maps": attention_maps(self.network, inputs.images.take(rows)),
            }
            folder.save(attention=attention)
        shutil.rmtree(self.scratch, ignore_errors=True)

    @cached_property
    def _code(self) -> str:
        code = fingerprint(f"{__name__}:NetworkModel.prepare", f"{__name__}:NetworkModel.fit")
        return code + _weights_hash(self.weights)

    def _seen(self) -> "pd.DataFrame":
        import pandas as pd

        from volclass.learn.splits import identities

        file = self.weights / _SEEN_FILE
        return identities(pd.read_parquet(file) if file.exists() else pd.DataFrame())


@dataclass(frozen=True)
class FrozenEmbedder:
    """Gives the embedding of each of a list of RGBA input images, `image_px` on a side."""

    network: Any
    image_px: int

    def __call__(self, images: "Sequence[np.ndarray]") -> "np.ndarray":
        return self.network.vectors(images)


def frozen_embedder(root: Path = Path()) -> FrozenEmbedder:
    """The default backbone with no training, fetched if need be. It may raise `MissingWeights`."""
    from volclass.learn.vision.weights import fetch_weights

    weights = fetch_weights((settings := VitSettings()).backbone, root)

    from volclass.learn.vision.network import Network

    return FrozenEmbedder(Network(weights, settings), settings.size_px)


def _weights_hash(folder: Path) -> str:
    """Of the tensors, of how pictures are scaled for them, and of the items that they learnt."""
    from volclass.learn.vision.weights import tensors_file

    files = [tensors_file(folder), *sorted(folder.glob("*config.json")), *folder.glob(_SEEN_FILE)]
    return content_hash("".join(map(file_hash, files)).encode())
