"""Starting a count, and adding scans or pictures of single grains to it."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from volclass.ash.componentry import NOT_A_GRAIN, SAMPLE_KEYS, is_not_a_grain
from volclass.ash.grains import Reading, read_grains
from volclass.ash.index import describe_images, tidy_details
from volclass.ash.masks import cut_out
from volclass.ash.pictures import MAX_SCAN_PIXELS, Remarks, read_picture, tell_remarks
from volclass.ash.portraits import sharpness
from volclass.ash.scans import distinct_stems, scan_stem
from volclass.ash.settings import Preprocessing, ScanSettings
from volclass.ash.sources import HeldImage, Source, content_of, require_images, tell_problems
from volclass.core.errors import InputError
from volclass.core.synthetic import is_synthetic
from volclass.core.tables import heading_key
from volclass.counting import store as stored
from volclass.survey.database import Store

log = logging.getLogger(__name__)

_MOST_CLASSES = 20


def settle_classes(store: Store, given: Sequence[str], of_model: Sequence[str]) -> dict[str, str]:
    """The classes and their definitions: as `given`, as before, a model's, or the usual."""
    usual = YAML(typ="base").load(
        files("volclass.survey").joinpath("defaults/ash.yaml").read_text()
    )
    known = {heading_key(name): text for name, text in usual["classes"].items()}
    before, keys = stored.read_classes(store), [heading_key(name) for name in given]
    if given and not 2 <= len({*keys} - {"", heading_key(NOT_A_GRAIN)}) == len(keys):
        raise InputError(f"Give two or more different classes, other than '{NOT_A_GRAIN}'.")
    if len(given) > _MOST_CLASSES:
        raise InputError(f"A count can have at most {_MOST_CLASSES} classes.")
    used = {row["label"] for row in store.execute("SELECT DISTINCT label FROM grains")}
    if given and (lost := used - {*given, "", NOT_A_GRAIN}):
        raise InputError(f"Grains are labelled {min(lost)}, so that must stay among the classes.")
    of_model = [name for name in of_model if not is_not_a_grain(name)]
    # A model of the usual classes may have met no juvenile grain yet, which still needs a key.
    spelt = {heading_key(name): name for name in of_model}
    if spelt.keys() <= known.keys():
        of_model = [spelt.get(heading_key(name), name) for name in usual["classes"]]
    names = given or before or of_model
    classes = {name: known.get(heading_key(name), "") for name in names}
    with store:
        stored.write_classes(store, classes)
    return classes


def add_pictures(
    store: Store,
    folder: Path,
    sources: Sequence[Path | HeldImage],
    scanning: ScanSettings,
    sample: Mapping[str, str],
) -> dict[str, Source]:
    """Add those that the count lacks, and give every picture by its content's hash.

    What `sample` says holds for the new ones, over what a labels table beside them says.
    """
    images = [
        image
        for image in require_images(sources)
        if not Path(image.name).resolve().is_relative_to(folder.resolve())
    ]
    stems = dict(zip(images, distinct_stems([image.name for image in images]), strict=True))
    known, by_content = stored.read_pictures(store), dict[str, Source]()
    scans = {*stems.values(), *known["stem"]}
    for image in images:
        if scan_stem(image.name) not in scans:  # Else it was cut from a scan that is here too.
            by_content.setdefault(content_of(image), image)
    contents = set(known["content"])
    new = [image for content, image in by_content.items() if content not in contents]
    described = describe_images(sources, list(stored.read_classes(store))).assign(
        **tidy_details(sample)
    )
    # The command has no option for these, and without them a new scan would miss the trend.
    is_here = described["volcano"].isin(["", *known["volcano"]])
    for key in ("volcano", "size_fraction"):
        if known[key].nunique() == 1:
            described.loc[is_here & described[key].eq(""), key] = known[key].iloc[0]
    _tell_unapplied(known[known["content"].isin(by_content)], scanning)
    with store:
        for picture, content in known["content"][known["content"].isin(by_content)].items():
            stored.update(store, "pictures", [picture], path=_lasting(by_content[content]))
        if scanning.um_per_px:
            unscaled = known.index[known["content"].isin(by_content) & known["um_per_px"].isna()]
            stored.update(store, "pictures", list(unscaled), um_per_px=scanning.um_per_px)
        intake = _Intake(store, described, scanning, set(map(str.casefold, known["stem"])))
        steps = Preprocessing(bit_depth=scanning.bit_depth)
        for batch in read_grains(new, steps, scanning.smallest_px):
            for read in batch:
                intake.add(read, stems[read.image])
        intake.finish(len(known))
    if sample and not new:
        log.warning("These pictures are in the count already. Change their sample on its page.")
    return by_content


def _tell_unapplied(again: pd.DataFrame, scanning: ScanSettings) -> None:
    """Labels belong to grains as they were cut, and the page may have corrected a scale."""
    scale, depth = scanning.um_per_px, scanning.bit_depth
    if scale and len(stems := again["stem"][again["um_per_px"].fillna(scale) != scale]):
        log.warning(f"{stems.iloc[0]} keeps the scale that it has. Change that on its page.")
    recut = (again["bit_depth"] != depth) & bool(depth)
    recut |= again["preview_scale"].notna() & bool(scanning.smallest_px)
    if recut.any():
        log.warning(
            f"{again['stem'][recut].iloc[0]} keeps its grains as they were first cut. To apply "
            "another --bit-depth or --smallest-px, count it in a new folder."
        )


def _lasting(image: Source) -> str:
    return "" if isinstance(image, HeldImage) else str(Path(image.name).resolve())


class _Intake:
    def __init__(
        self, store: Store, described: pd.DataFrame, scanning: ScanSettings, stems: set[str]
    ) -> None:
        self._store, self._described, self._scanning = store, described, scanning
        self._stems = stems
        self._views = Counter(described["sample"] + "/" + described["grain"])
        self._sharpest: dict[tuple[str, ...], tuple[float, int]] = {}
        self._added, self._problems, self._remarks = 0, dict[str, str](), dict[str, Remarks]()

    def add(self, read: Reading, stem: str) -> None:
        name, scan = read.image.name, read.scan
        self._remarks[name] = read.remarks
        if not read.grains and not scan:
            self._problems[name] = read.problem
            return
        if scan and (same := stored.picture_with(self._store, scan.preview)):
            path = _lasting(read.image)
            stored.update(self._store, "pictures", [same], content=read.content, path=path)
            log.warning(f"{name} is in the count already, from another file of the same picture.")
            return
        stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        stem = next(free for free in stems if free.casefold() not in self._stems)
        self._stems.add(stem.casefold())
        row = self._described.loc[name]
        facts = {key: row[key] for key in SAMPLE_KEYS} | {
            "sample": row["sample"] or (stem if scan else row["folder"]),
            "content": read.content,
            "stem": stem,
            "path": (path := _lasting(read.image)),
            "um_per_px": self._scanning.um_per_px or read.um_per_px,
            "bit_depth": self._scanning.bit_depth or 0,
            "synthetic": bool(path) and is_synthetic(Path(path)),
        }
        self._added += 1
        if not scan:
            picture = stored.insert(self._store, "pictures", facts)
            grain = stored.add_grain(
                self._store, f"{stem}.png", read.grains[0], None, picture=picture
            )
            if row["grain"] and self._views[f"{row['sample']}/{row['grain']}"] > 1:
                self._keep_sharpest(read, grain, (str(facts["sample"]), row["grain"]))
            return
        facts |= {"summary": scan.summary, "doubt": read.problem}
        facts |= {"preview": scan.preview, "preview_scale": scan.preview_scale}
        picture = stored.insert(self._store, "pictures", facts)
        cut_outs = read.grains or self._in_doubt(read.image, scan.found.whole)
        grains = zip(scan.places(stem)["image"], cut_outs, scan.found.whole, strict=True)
        for file, pixels, outline in grains:
            stored.add_grain(self._store, file, pixels, outline, picture=picture)
        log.info(f"{name}: {read.problem or scan.summary}")

    def finish(self, earlier: int) -> None:
        tell_remarks(self._remarks)
        tell_problems(self._problems, self._added + earlier)

    def _in_doubt(self, image: Source, outlines: Sequence[np.ndarray]) -> list[np.ndarray]:
        """No other command takes a scan whose outlines look wrong, but here they can be mended."""
        steps = Preprocessing(bit_depth=self._scanning.bit_depth)
        pixels = read_picture(image.read_unless_large(), MAX_SCAN_PIXELS, steps).pixels
        return [cut_out(pixels, outline) for outline in outlines]

    def _keep_sharpest(self, read: Reading, grain: int, key: tuple[str, ...]) -> None:
        from volclass.ash.features import FEATURE_NAMES, grain_features

        contrast = grain_features(read.grains[0])[FEATURE_NAMES.index("contrast")]
        view = sharpness(self._described, pd.Series({read.image.name: contrast})).iloc[0], grain
        if (rival := self._sharpest.setdefault(key, view)) != view:
            self._sharpest[key] = max(rival, view)
            stored.update(self._store, "grains", [min(rival, view)[1]], ended_by=-1)
