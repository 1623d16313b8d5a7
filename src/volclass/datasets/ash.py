"""Pictures of ash grains, in a folder or zip, with any doubtful grains that were added."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.ash.componentry import NOT_A_GRAIN, is_not_a_grain
from volclass.ash.copies import format_copies
from volclass.ash.features import FEATURE_NAMES, Measured, measure_images
from volclass.ash.grains import decode_grain
from volclass.ash.index import ImageIndex, index_images, labels_source
from volclass.ash.masks import HASH_NAMES, input_image
from volclass.ash.model_input import AshPreprocessor
from volclass.ash.pictures import BY_PARAMS, encode_picture, tell_remarks
from volclass.ash.portraits import portrait, sharpness
from volclass.ash.settings import Preprocessing
from volclass.ash.sources import ImageFile, set_images
from volclass.core.cache import cached
from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.items import ItemViews
from volclass.core.labelled import misspellings
from volclass.core.parallel import map_items, spread
from volclass.datasets.dataset import Dataset, check_class_names
from volclass.learn.examples import Inputs
from volclass.learn.vision.images import Images, pack_image
from volclass.pipeline.records import PictureIndex

log = logging.getLogger(__name__)

_SIDES_PX = {"thumbnail": 160, "main": 640}
_EXEMPLAR_PX = 80


class AshPictures(Dataset):
    @cached_property
    def files(self) -> dict[str, ImageFile]:
        return {
            prefix + item: image
            for prefix, path in self._folders().items()
            for item, image in set_images(path).items()
        }

    def list_pictures(self) -> None:
        """List the pictures with their labels and content hashes, and check that list."""
        parts = {start: self._index(path) for start, path in self._folders().items()}
        items = pd.concat(part.items.add_prefix(at, 0) for at, part in parts.items()).fillna("")
        shares = pd.concat(part.shares for part in parts.values()).set_axis(items.index)
        check_class_names(shares.columns)
        if (is_dust := items["label"].map(is_not_a_grain).to_numpy(bool)).any():
            log.info(f"{self.name}: passed over {is_dust.sum()} labelled {NOT_A_GRAIN}.")
            items, shares = items[~is_dust], shares[~is_dust]
        PictureIndex.of(self.project, self.name).save(items=items, shares=shares)
        classes = items["label"][items["label"] != ""].value_counts().sort_index()
        labelled = ", ".join(f"{count} {label}" for label, count in classes.items())
        log.info(f"{self.name}: {len(items)} pictures ({labelled or 'none labelled'}).")

    def measure(self) -> None:
        index = PictureIndex.of(self.project, self.name)
        table, problems, remarks = self._measure(index.items, self.params.preprocessing)
        tell_remarks(remarks, BY_PARAMS)
        self.save_measured(
            index.items.assign(sharpness=sharpness(index.items, table["contrast"])),
            table[list(FEATURE_NAMES)],
            {index.items.index[at]: problem for at, problem in problems.items()},
            perceptual_hashes=table[list(HASH_NAMES)],
            shares=index.shares.loc[table.index],
        )

    def preprocessor(self) -> AshPreprocessor:
        return AshPreprocessor(self.params.preprocessing)

    def images(self, ids: Sequence[str], size_px: int) -> Images:
        return self._images(ids, size_px, self.params.preprocessing)

    def model_inputs(self, preprocessor: Any, size_px: int) -> Inputs:
        table, _, remarks = self._measure(self.items(), preprocessor.steps)
        tell_remarks({file: remark for file, remark in remarks.items() if remark.misread})
        ids = list(table.index)
        return Inputs(table, self._images(ids, size_px, preprocessor.steps) if size_px else None)

    def views(self, ids: Sequence[str], full: bool = True) -> dict[str, ItemViews]:
        """A grain's pixels alone, since a file's name may tell its label."""
        files = self.files
        if missing := [item for item in ids if item not in files]:
            raise InputError(
                f"{missing[0]} is not in {self.name}. Run `dvc repro` if its files changed."
            )
        sides = {view: side for view, side in _SIDES_PX.items() if full or view == "thumbnail"}

        def draw(item: str) -> ItemViews:
            try:
                grain = decode_grain(files[item].read(), self.params.preprocessing)
            except InputError as error:
                raise InputError(f"{files[item].name}: {error}") from None
            return ItemViews(
                {view: encode_picture(portrait(grain, px)) for view, px in sides.items()}
            )

        return dict(zip(ids, map_items(draw, ids, "Drawing grains"), strict=True))

    def exemplars(self, ids: Sequence[str]) -> list[bytes]:
        images = self.images(ids, _EXEMPLAR_PX)
        return [encode_picture(portrait(image, _EXEMPLAR_PX), ".jpg") for image in images]

    def _folders(self) -> dict[str, Path]:
        """Each folder or zip, by what its items' ids begin with."""
        added = {f"added/{path.name}/": path for path in self.params.added}
        folders = {"": self.params.path} | added
        return {prefix: self.project.input_path(path) for prefix, path in folders.items()}

    def _index(self, path: Path) -> ImageIndex:
        if not (images := set_images(path)):
            raise InputError(f"{path} holds no pictures.")
        index, shares = index_images(path, list(images))
        index["content"] = map_items(_content, list(images.values()), "Hashing pictures")
        if copies := format_copies(images.values()):
            grains = pd.Series([copies.get(image.name, "") for image in images.values()])
            stated = index.get("grain", grains)
            index["grain"] = stated.mask(stated == "", grains)
        items = self.checked_index(
            "ash",
            index,
            labels_source(path),
            label_misspells=index["label"].map(misspellings(Counter(filter(None, index["label"])))),
            smallest_share=shares.min(axis=1),
            sum_of_shares=shares.sum(axis=1, min_count=1),
        )
        return ImageIndex(items, shares)

    def _measure(self, items: pd.DataFrame, steps: Preprocessing) -> Measured:
        """Features and perceptual hashes by item. Each picture is measured once."""
        cache = self.item_cache(
            "ash_features", [f"{measure_images.__module__}:measure_images"], steps
        )
        files = [self.files[item] for item in items.index]
        found = measure_images(files, steps, list(items["content"]), cache, with_hash=True)
        return found._replace(table=found.table.set_axis(items.index[found.table.index]))

    def _images(self, ids: Sequence[str], size_px: int, steps: Preprocessing) -> Images:
        def make(rows: Sequence[int]) -> list[np.ndarray]:
            files = [self.files[ids[row]] for row in rows]
            return spread(partial(_packed_image, steps, size_px), files, "Preparing pictures")

        keys = [f"{size_px}:{content}" for content in self.items()["content"][ids]]
        cache = self.item_cache("ash_images", [f"{__name__}:_packed_image"], steps)
        return Images(cached(make, keys, cache))


def _content(image: ImageFile) -> str:
    try:
        return content_hash(image.read())
    except InputError as error:  # The next stage names it and goes on.
        return content_hash(str(error).encode())


def _packed_image(steps: Preprocessing, size_px: int, image: ImageFile) -> np.ndarray:
    return pack_image(input_image(decode_grain(image.read(), steps), size_px))
