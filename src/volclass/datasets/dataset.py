"""What a type of data set must do, and the part of that which folders of files share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from volclass.core.cache import ItemCache, measure_items
from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, find_files, is_labels_table
from volclass.core.fingerprint import fingerprint
from volclass.core.items import ItemViews, Preprocessor
from volclass.core.labelled import find_labels_table, index_folder
from volclass.core.synthetic import MARKER
from volclass.datasets import listing
from volclass.learn.examples import Inputs
from volclass.learn.predictions import RESERVED_NAMES
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Measurements, Split

if TYPE_CHECKING:
    from volclass.learn.vision.images import Images

log = logging.getLogger(__name__)

_NAMED_LEFT_OUT = 5


@dataclass(frozen=True)
class Dataset(ABC):
    """One entry of params.yaml. Items are known by their ids, which index every table."""

    panel_px: ClassVar = 200
    """How wide its `main` view is shown in the report."""

    project: Project
    name: str
    kind: str

    @classmethod
    def of(cls, project: Project, name: str) -> Self:
        return cls(project, name, listing(project, name)[0])

    @abstractmethod
    def measure(self) -> None:
        """Find and check the items, and save their `measured` record."""

    @abstractmethod
    def preprocessor(self) -> Preprocessor:
        """The steps from a file to a model's input, as params.yaml sets them today."""

    @abstractmethod
    def images(self, ids: Sequence[str], size_px: int) -> "Images":
        """What a network sees of each item."""

    @abstractmethod
    def model_inputs(self, preprocessor: Any, size_px: int) -> Inputs:
        """Every item that a stored model's `preprocessor` can use; pictures too, given a size."""

    def views(self, ids: Sequence[str], full: bool = True) -> dict[str, ItemViews]:
        """What a person sees of each item; without `full`, only its thumbnail and facts."""
        from volclass.core.plotting import feature_strip

        features = self.features()
        standard = ((features - features.mean()) / features.std()).fillna(0)
        pictures = {item: feature_strip(standard.loc[item].to_numpy()) for item in ids}
        return {item: ItemViews({"main": png, "thumbnail": png}) for item, png in pictures.items()}

    def analyst_views(self, ids: Sequence[str], full: bool = True) -> dict[str, ItemViews]:
        """The same for the gallery, which need not be blind."""
        return self.views(ids, full)

    def exemplars(self, ids: Sequence[str]) -> list[bytes]:
        """Small pictures for a model to keep, and to show beside new items. Few kinds have any."""
        return []

    def fit_preprocessor(self, labels: pd.Series) -> tuple[pd.DataFrame, Preprocessor]:
        """The features of the items that have `labels`, and what makes them, owing to no other."""
        return self.features().loc[labels.index], self.preprocessor()

    @property
    def overlap_s(self) -> float:
        """How near in `time` two items must be to share samples."""
        return 0

    @property
    def detected(self) -> bool:
        """Whether a detector found its items, so that some may be nothing at all."""
        return False

    @property
    def params(self) -> Any:
        return self.project.params.data_sets[self.name]

    @property
    def synthetic(self) -> bool:
        return self.project.set_is_synthetic(self.name)

    @cached_property
    def measured(self) -> Measurements:
        return Measurements.of(self.project, self.name)

    @cached_property
    def split(self) -> Split:
        return Split.of(self.project, self.name)

    def items(self) -> pd.DataFrame:
        if not self.measured.has("items"):
            raise InputError(
                f"The items of {self.name} have not been measured yet. Run `dvc repro` first."
            )
        return self.measured.items

    def features(self) -> pd.DataFrame:
        return self.measured.features.loc[self.items().index]

    def own_labels(self) -> pd.DataFrame:
        """A probability for each class, of the items that came with a label."""
        label = self.items()["label"]
        labels = pd.get_dummies(label[label != ""], dtype=float)
        if self.measured.has("shares"):
            shares = self.measured.shares[self.measured.shares.sum(axis=1) > 0].fillna(0)
            shares = shares.div(shares.sum(axis=1), axis=0)
            labels = pd.concat([shares, labels[~labels.index.isin(shares.index)]]).fillna(0)
        return labels.loc[:, labels.any()].astype(float)

    def duplicate_tables(self) -> list[pd.DataFrame]:
        """Tables besides the features in which near duplicates lie close together."""
        return [self.measured.perceptual_hashes] if self.measured.has("perceptual_hashes") else []

    def item_cache(self, name: str, code: Sequence[str], settings: object = "") -> ItemCache:
        """A store of per-item results, which goes stale with that `code` or those `settings`."""
        recipe = content_hash(f"{fingerprint(*code)}{settings!r}".encode())[:16]
        return ItemCache(self.project.cache_dir / f"{name}.sqlite", recipe)

    def checked_index(
        self, suite: str, index: pd.DataFrame, source: Path, **checks: Any
    ) -> pd.DataFrame:
        """The `index_folder` of a folder by item, once it and further `checks` pass a suite."""
        if suite:
            from volclass.pipeline.expectations import validate

            places = [row or item for row, item in zip(index["row"], index["item"], strict=True)]
            table = index.assign(**checks).set_axis(pd.Index(places, dtype=object))
            validate(self.project, suite, table, source)
        return index.drop(columns="row").set_index("item")

    def save_measured(
        self, items: pd.DataFrame, features: pd.DataFrame, problems: dict[str, str], **more: Any
    ) -> None:
        """Keep the `items` that have `features`, and say why the others were left out."""
        left_out = pd.DataFrame({"reason": problems}, dtype=str)
        self.measured.save(
            items=items.loc[features.index], features=features, left_out=left_out, **more
        )
        self.measured.save_preprocessor(self.preprocessor())
        log.info(f"{self.name}: {features.shape[1]} features of {len(features):,} items.")
        for reason, some in list(left_out.groupby("reason", sort=False))[:_NAMED_LEFT_OUT]:
            rest = f" and {len(some) - _NAMED_LEFT_OUT:,} more" * (len(some) > _NAMED_LEFT_OUT)
            log.warning(f"Left out {', '.join(some.index[:_NAMED_LEFT_OUT])}{rest}: {reason}")
        if problems:
            self.measured.save(listed_left_out=left_out)
            listed = self.measured.path("listed_left_out").relative_to(self.project.root)
            log.warning(f"{self.name}: {len(problems):,} left out. See {listed}.")


class FileDataset(Dataset):
    """A folder with a file for each item, labelled by its subfolders or its labels.csv.

    A new type of data set that is so laid out needs only to give its `preprocessor`.
    """

    suite: ClassVar = ""
    """The name of the expectations that its index must pass, if any."""

    @property
    def folder(self) -> Path:
        return self.project.input_path(self.params.path)

    def files(self) -> list[Path]:
        return [f for f in find_files([self.folder]) if not is_labels_table(f) and f.name != MARKER]

    def reader(self, preprocessor: Any) -> Callable[[Path], Any]:
        return lambda file: preprocessor.read(file.read_bytes())

    def cache_settings(self) -> object:
        """All that the features depend on, apart from a file's content and the code."""
        preprocessor = self.preprocessor()
        return preprocessor.version, preprocessor.settings, self.params.model_dump(exclude={"path"})

    def index(self) -> pd.DataFrame:
        """By item, its `label` and `content`, and what else labels.csv says, all checked."""
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is not a folder.")
        files = self.files()
        index = index_folder(self.folder, [f.relative_to(self.folder).as_posix() for f in files])
        index["content"] = pd.Series(map(file_hash, files), dtype=str)
        return self.checked_files(index, find_labels_table(self.folder) or self.folder)

    def checked_files(self, index: pd.DataFrame, source: Path) -> pd.DataFrame:
        labels = index["label"].mask(index["label"] == "").groupby(index["content"])
        copies = labels.transform("nunique")
        return self.checked_index(self.suite, index, source, labels_of_copies=copies)

    def measure(self) -> None:
        items, preprocessor = self.index(), self.preprocessor()
        classes = map(type, (self, preprocessor))
        code = [f"{of.__module__}:{of.__name__}.preprocessor._features" for of in classes]
        cache = self.item_cache(f"{self.kind}_features", code, self.cache_settings())
        self.save_measured(items, *self._features(preprocessor, items, cache))

    def images(self, ids: Sequence[str], size_px: int) -> "Images":
        return self._images(self.preprocessor(), ids, size_px)

    def model_inputs(self, preprocessor: Any, size_px: int) -> Inputs:
        features, _ = self._features(preprocessor, self.items())
        ids = list(features.index)
        return Inputs(features, self._images(preprocessor, ids, size_px) if size_px else None)

    def _features(
        self, preprocessor: Preprocessor, items: pd.DataFrame, cache: ItemCache | None = None
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        read, folder = self.reader(preprocessor), self.folder

        def measure(item: str) -> np.ndarray:
            return preprocessor.features(read(folder / item))

        ids, names = list(items.index), list(preprocessor.feature_names)
        results = measure_items(measure, ids, "Measuring", list(items["content"]), cache)
        found = dict(zip(ids, results, strict=True))
        rows = {item: row for item, row in found.items() if isinstance(row, np.ndarray)}
        values = np.reshape(list(rows.values()), (len(rows), len(names)))
        features = pd.DataFrame(values, pd.Index(rows, str, name="item"), names, float)
        return features, {item: str(error) for item, error in found.items() if item not in rows}

    def _images(self, preprocessor: Preprocessor, ids: Sequence[str], size_px: int) -> "Images":
        items = map(self.reader(preprocessor), (self.folder / item for item in ids))
        return network_images(preprocessor, items, size_px)


def network_images(preprocessor: Preprocessor, items: Iterable[Any], size_px: int) -> "Images":
    from volclass.learn.vision.images import Images, pack_image

    return Images([pack_image(preprocessor.image(item, size_px)) for item in items])


def check_class_names(classes: Iterable[str]) -> None:
    if taken := RESERVED_NAMES.intersection(classes):
        raise InputError(f"A class cannot be named {min(taken)}, which is a column of the results.")
