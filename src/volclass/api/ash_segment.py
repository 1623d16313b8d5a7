"""`volclass ash segment`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from volclass.ash.cut_outs import CutOutFolder
from volclass.ash.images import scan_blobs
from volclass.ash.pictures import MAX_SCAN_PIXELS, encode_picture, read_picture
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.remarks import Remarks, tell_remarks
from volclass.ash.scans import cut_scan, distinct_stems, scan_stem
from volclass.ash.settings import DEFAULT_SCANNING, ScanSettings
from volclass.ash.sources import OVERLAY_SUFFIX, ImageFile, require_images, tell_problems
from volclass.core.errors import InputError
from volclass.core.parallel import map_items
from volclass.core.progress import say


def segment(
    scans: Sequence[Path], folder: Path, settings: ScanSettings = DEFAULT_SCANNING
) -> pd.DataFrame:
    """Write each whole grain as an RGBA PNG, an overlay of each scan, and `grains.csv`.

    Gives this call's rows of that table. What `folder` holds from other scans stays. Cut-outs from
    an earlier run on the same scan are replaced, unless a person's work would be lost.
    """
    folder = Path(folder)
    images = [image for image in require_images(scans) if not _is_own_cut_out(image, folder)]
    by_stem = dict(zip(distinct_stems([image.name for image in images]), images, strict=True))
    cut_outs = CutOutFolder(folder)
    cut_outs.check_namesakes({stem: image.name for stem, image in by_stem.items()})
    tables, problems, remarks = {}, {}, {}
    try:
        for stem, image in by_stem.items():
            try:
                tables[stem], remarks[image.name] = _write_scan(image, stem, cut_outs, settings)
            except InputError as error:
                problems[image.name] = str(error)
    finally:
        cut_outs.save()
    tell_remarks(remarks)
    tell_problems(problems, len(tables))
    if not tables:
        raise InputError(f"{folder} holds only cut-outs. Name the scans to segment.")
    return pd.concat(tables.values(), ignore_index=True)


def _is_own_cut_out(image: ImageFile, folder: Path) -> bool:
    return bool(scan_stem(image.name)) and image.path.resolve().is_relative_to(folder.resolve())


def _write_scan(
    image: ImageFile, stem: str, folder: CutOutFolder, settings: ScanSettings
) -> tuple[pd.DataFrame, Remarks]:
    preprocessing = Preprocessing(bit_depth=settings.bit_depth)
    picture = read_picture(image.read_unless_large(), MAX_SCAN_PIXELS, preprocessing)
    own_scale = None if settings.um_per_px else picture.um_per_px
    blobs, remarks = scan_blobs(picture.pixels), picture.remarks
    del picture  # Its pixels may have been copied without their alpha.
    scan, grains = cut_scan(blobs, settings.smallest_px)
    del blobs  # To make room for the files.
    table = scan.places(stem, settings.um_per_px or own_scale).assign(scan=image.name)
    files = dict(zip(table["image"], map_items(encode_picture, grains, "Writing"), strict=True))
    folder.replace_scan(stem, table, files | {f"{stem}{OVERLAY_SUFFIX}": scan.overlay()})
    scale = f" Its own scale is {own_scale:.4g} µm a pixel." if own_scale else ""
    say(f"{image.name}: {scan.summary}.{scale}")
    return table, remarks
