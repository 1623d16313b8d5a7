"""`volclass ash segment`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from volclass.ash.images import scan_blobs
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, encode_picture
from volclass.ash.scans import cut_scan, distinct_stems, scan_stem
from volclass.ash.settings import DEFAULT_SCANNING, ScanSettings
from volclass.ash.sources import OVERLAY_SUFFIX, ImageFile, require_images, tell_problems
from volclass.core.errors import InputError
from volclass.core.output import write_table
from volclass.core.parallel import map_items
from volclass.core.progress import say
from volclass.core.tables import read_table


def segment(
    scans: Sequence[Path], folder: Path, settings: ScanSettings = DEFAULT_SCANNING
) -> pd.DataFrame:
    """Write each whole grain as an RGBA PNG, an overlay of each scan, and `grains.csv`.

    Gives this call's rows of that table. What `folder` holds from other scans stays, and
    cut-outs from an earlier run on the same scan are replaced.
    """
    folder = Path(folder)
    images = [image for image in require_images(scans) if not _is_own_cut_out(image, folder)]
    stems = distinct_stems([image.name for image in images])
    earlier = _earlier_rows(folder, dict(zip(stems, images, strict=True)))
    tables, problems = {}, {}
    for image, stem in zip(images, stems, strict=True):
        try:
            tables[stem] = _write_scan(image, stem, folder, settings)
        except InputError as error:
            problems[image.name] = str(error)
    tell_problems(problems, len(tables))
    if not tables:
        raise InputError(f"{folder} holds only cut-outs. Name the scans to segment.")
    grains = pd.concat(tables.values(), ignore_index=True)
    replaced = earlier["image"].map(scan_stem).isin(tables)
    for name in set(earlier["image"][replaced]) - set(grains["image"]):
        (folder / Path(name).name).unlink(missing_ok=True)
    write_table(pd.concat([grains, earlier[~replaced]]), folder / "grains.csv")
    return grains


def _is_own_cut_out(image: ImageFile, folder: Path) -> bool:
    return bool(scan_stem(image.name)) and image.path.resolve().parent == folder.resolve()


def _earlier_rows(folder: Path, scans: dict[str, ImageFile]) -> pd.DataFrame:
    if not (folder / "grains.csv").exists():
        return pd.DataFrame({"image": []}, dtype=str)
    rows = read_table(folder / "grains.csv", {}, ["image", "scan"]).cells
    for name, scan in rows.drop_duplicates("scan")[["image", "scan"]].to_numpy():
        if (new := scans.get(scan_stem(name))) and Path(new.name).resolve() != Path(scan).resolve():
            raise InputError(f"{folder} has grains of {scan}, a namesake. Choose another folder.")
    return rows


def _write_scan(image: ImageFile, stem: str, folder: Path, settings: ScanSettings) -> pd.DataFrame:
    blobs = scan_blobs(decode_picture(image.read_unless_large(), MAX_SCAN_PIXELS))
    scan, grains = cut_scan(blobs, settings.smallest_px)
    table = scan.places(stem, settings.um_per_px).assign(scan=image.name)
    folder.mkdir(parents=True, exist_ok=True)
    files = list(zip(table["image"], grains, strict=True))
    map_items(
        lambda file: (folder / file[0]).write_bytes(encode_picture(file[1])), files, "Writing"
    )
    (folder / f"{stem}{OVERLAY_SUFFIX}").write_bytes(scan.overlay())
    say(f"{image.name}: {scan.summary}.")
    return table
