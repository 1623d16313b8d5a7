"""A pretrained network on an item's picture: a linear probe, and perhaps fine-tuning."""

import logging
import shutil
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
    from volclass.learn.vision.embedding import Embedder
    from volclass.learn.vision.images import Images
    from volclass.models.card import ModelFolder

log = logging.getLogger(__name__)

_WEIGHTS, _GRAPH, _SEEN_FILE = "network", "network.onnx", "seen.parquet"
_ATTENTION_ITEMS = 12


@dataclass(frozen=True)
class NetworkModel(Model):
    settings_type: ClassVar = VitSettings
    requirements: ClassVar = "onnxruntime opencv-python-headless"

    weights: Path = Path()
    cache: Path = Path()
    scratch: Path = Path()
    head: Any = None
    embed: Any = None
    """Gives the embeddings of some pictures."""
    tuned: Any = None
    """What fine-tuning has just given."""
    tuned_on: Any = None
    """The inputs of that fit. To embed them again would cost a pass over every picture."""

    @property
    def takes_features(self) -> bool:
        return False

    @property
    def image_px(self) -> int:
        return int(self.settings.size_px)

    @property
    def cross_validations(self) -> tuple[str, ...]:
        if not self.settings.epochs:
            return super().cross_validations
        return ("cv",) if self.settings.cross_validate else ()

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
        from volclass.learn.vision.embedding import has_gpu
        from volclass.learn.vision.weights import MissingWeights, local_weights

        placed = replace(self, cache=cache, scratch=scratch)
        found, missing = [], []
        for settings in self.settings.on(has_gpu()).candidates():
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

        from volclass.learn.vision.orientations import other_views

        settings, images, views = self.settings, inputs.images, None
        embed = partial(self._cached_embeddings, self._untuned())
        # Without a linear probe, only their width is needed.
        vectors = embed(images[: None if settings.linear_probe else 1])
        if settings.consistency and not settings.epochs:
            views = other_views(images, embed, settings.augmentation)
        each = np.broadcast_to(vectors, (len(images), vectors.shape[1]))
        return replace(inputs, embeddings=each, views=views)

    def fit(self, inputs: "Inputs", probabilities: "np.ndarray", weights: "np.ndarray") -> Self:
        from volclass.learn.vision.recipe import Recipe

        recipe = Recipe(self.settings, inputs, probabilities, weights, self.seed)
        if not self.settings.epochs:
            return replace(self, head=recipe.first_head())
        facts = inputs.images.hashes(), probabilities.tolist(), weights.tolist()
        code = self._code("fit")
        run = content_hash(f"{code}{facts}{self.settings}{self.seed}".encode())[:16]
        tuned = recipe.fine_tune(self.weights, self.scratch / f"{run}.safetensors")
        return replace(
            self, head=tuned.head, embed=tuned.network.vectors, tuned=tuned, tuned_on=inputs
        )

    def vectors(self, inputs: "Inputs") -> "np.ndarray":
        import numpy as np

        if inputs is self.tuned_on:
            return self.tuned.vectors
        if inputs.embeddings is not None and not self.settings.epochs:
            return inputs.embeddings
        # The head of the `quick` preset of 0.2 takes the features too.
        return np.hstack([self.embed(inputs.images), inputs.features.to_numpy(np.float32)])

    def logits(self, vectors: "np.ndarray") -> "np.ndarray":
        return self.head.logits(vectors, self.settings.logit_norm_scaling)

    def save(self, folder: Path) -> None:
        from volclass.learn.vision.weights import tensors_file, weights_files

        self.head.save(folder)
        (weights := folder / _WEIGHTS).mkdir(exist_ok=True)
        if self.tuned is None and tensors_file(self.weights).suffix == ".safetensors":
            for file in weights_files(self.weights):
                shutil.copyfile(file, weights / file.name)
            shutil.copyfile(str(self._untuned().graph), folder / _GRAPH)
            return

        from volclass.learn.vision.exporting import export_graph
        from volclass.learn.vision.network import Network

        (self.tuned.network if self.tuned else Network(self.weights, self.settings)).save(weights)
        export_graph(weights, self.settings, folder / _GRAPH)

    @classmethod
    def load(cls, folder: Path, settings: VitSettings) -> Self:
        from volclass.learn.vision.linear_probe import Head

        return cls(settings, head=Head.load(folder), embed=_stored(folder, settings).load())

    def finish(self, folder: "ModelFolder", inputs: "Inputs", examples: "Examples") -> None:
        """Note what it has learnt, for further fine-tuning, and where it looks on a few items."""
        import pandas as pd

        from volclass.core.output import write_table
        from volclass.learn.splits import identities

        seen = pd.concat([self._seen(), identities(examples.items)]).drop_duplicates()
        write_table(seen, folder.folder / _WEIGHTS / _SEEN_FILE)
        labels = examples.targets.idxmax(axis=1)
        each = max(1, _ATTENTION_ITEMS // labels.nunique())
        shown = labels.sample(frac=1, random_state=0).groupby(labels).head(each).sort_values()
        rows = shown.index.to_numpy()[:_ATTENTION_ITEMS]
        maps = _stored(folder.folder, self.settings).attention(inputs.images.take(rows))
        if maps is not None:
            items, names = examples.items["item"].to_numpy(str), labels.to_numpy(str)
            folder.save(attention={"items": items[rows], "labels": names[rows], "maps": maps})
        if self.tuned and self.tuned.losses:
            losses = pd.DataFrame({"train_loss": self.tuned.losses})
            folder.save(curves=losses.reset_index(names="step"))
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _untuned(self) -> "Embedder":
        from volclass.learn.vision.embedding import Embedder

        if self.settings.epochs:
            return Embedder(self.weights, self.settings, None)
        return Embedder.pretrained(self.weights, self.settings)

    def _cached_embeddings(self, embedder: "Embedder", images: "Images") -> "np.ndarray":
        import numpy as np

        from volclass.core.cache import ItemCache, cached

        recipe = f"{self._embedding_code}{embedder.recipe}"
        cache = ItemCache(self.cache / "embeddings.sqlite", content_hash(recipe.encode()))
        return np.stack(cached(lambda rows: embedder(images.take(rows)), images.hashes(), cache))

    @cached_property
    def _embedding_code(self) -> str:
        return self._code("prepare")

    def _code(self, method: str) -> str:
        return fingerprint(f"{__name__}:NetworkModel.{method}") + _weights_hash(self.weights)

    def _seen(self) -> "pd.DataFrame":
        import pandas as pd

        from volclass.learn.splits import identities

        file = self.weights / _SEEN_FILE
        return identities(pd.read_parquet(file) if file.exists() else pd.DataFrame())


def frozen_embedder(root: Path = Path()) -> "Embedder":
    """The default backbone with no training, fetched if need be. It may raise `MissingWeights`."""
    from volclass.learn.vision.embedding import Embedder
    from volclass.learn.vision.weights import fetch_weights

    settings = VitSettings(epochs=0)
    return Embedder.pretrained(fetch_weights(settings.backbone, root), settings).load()


def _stored(folder: Path, settings: VitSettings) -> "Embedder":
    from volclass.learn.vision.embedding import Embedder

    # The models of 0.2 have no graph.
    graph = folder / _GRAPH
    return Embedder(folder / _WEIGHTS, settings, graph if graph.exists() else None)


def _weights_hash(folder: Path) -> str:
    """With the items that they learnt."""
    from volclass.learn.vision.weights import weights_hash

    return weights_hash(folder) + "".join(map(file_hash, folder.glob(_SEEN_FILE)))
