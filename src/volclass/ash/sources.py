"""Where pictures come from: files, folders, zips, arrays and PIL images."""

import io
import logging
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from PIL import Image, ImageOps

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, find_files, is_stray

log = logging.getLogger(__name__)

Pixels = np.ndarray | Image.Image
Pictures = str | PathLike[str] | Pixels | Iterable[str | PathLike[str] | Pixels]
"""A file, folder or zip, an array, a PIL image, or several of those."""
Content = bytes | Path | np.ndarray
"""A picture file, or 8-bit RGB or RGBA pixels."""

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
OVERLAY_SUFFIX = ".overlay.jpg"
MAX_FILE_BYTES = 2**31 - 1
MAX_ZIP_FILES = 200_000
MAX_ZIP_RATIO = 200
_HARMLESS_BYTES = 2**26
_NAMED_IN_FULL = 3
_PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")


@dataclass(frozen=True)
class ImageFile:
    """A file, or a `member` of the zip at `path`."""

    path: Path
    member: str = ""

    @property
    def name(self) -> str:
        return str(self.path / self.inner_path)

    @property
    def inner_path(self) -> str:
        return self.member.replace("\\", "/")

    @property
    def size_bytes(self) -> int:
        if self.member:
            return _open_zip(self.path).getinfo(self.member).file_size
        return self.path.stat().st_size if self.path.exists() else 0

    def read_unless_large(self) -> bytes | Path:
        """A large file is better decoded from the disk, than held beside its pixels."""
        return self.path if not self.member and self.size_bytes > _HARMLESS_BYTES else self.read()

    def read(self) -> bytes:
        if (size := self.size_bytes) > MAX_FILE_BYTES:
            raise InputError("The file is over the limit of 2 GB.")
        try:
            if not self.member:
                return self.path.read_bytes()
            with _open_zip(self.path).open(self.member) as member:
                return member.read(size)  # Never unpack more than the zip declared.
        except (OSError, BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"The file cannot be read: {error}") from None


@dataclass(frozen=True, eq=False)
class HeldImage:
    """A picture in memory."""

    pixels: Pixels
    name: str = ""
    size_bytes = 0  # Reading it loads nothing more.

    def read(self) -> Content:
        """Any but 8-bit colour becomes a file's bytes, so that one reader serves both."""
        if isinstance(self.pixels, Image.Image):
            return _pillow_content(self.pixels)
        return _array_content(self.pixels)

    read_unless_large = read


Source = ImageFile | HeldImage


def as_sources(pictures: Pictures) -> list[Path | HeldImage]:
    """Each path, and each picture in memory, named by its position."""
    stack = isinstance(pictures, np.ndarray) and (pictures.ndim == 4 or pictures.dtype.kind in "OU")
    whole = isinstance(pictures, str | bytes | Pixels) or not isinstance(pictures, Iterable)
    several = cast(Iterable[object], [pictures] if whole and not stack else pictures)
    sources: list[Path | HeldImage] = []
    for number, one in enumerate(several, 1):
        if not isinstance(one, str | PathLike | Pixels):
            raise InputError(f"Give paths, arrays or PIL images, not {type(one).__name__}.")
        sources += [HeldImage(one, f"picture-{number}") if isinstance(one, Pixels) else Path(one)]
    return sources


def require_images(sources: Sequence[Path | HeldImage]) -> list[Source]:
    """Every picture once, in the order given. It is an error if there is none."""
    groups = [find_images([one]) if isinstance(one, Path) else [one] for one in sources]
    if not (images := list(dict.fromkeys(image for group in groups for image in group))):
        raise InputError(f"There are no pictures in {', '.join(map(str, sources)) or 'the list'}.")
    return images


def find_images(paths: Sequence[Path]) -> list[ImageFile]:
    """Each named file, and the pictures in each folder and zip, in a stable order.

    The overlays that `segment` draws are passed over.
    """
    images = []
    for file in find_files(paths, [*PICTURE_SUFFIXES, ".zip"]):
        if is_zip(file):
            members = zipped_files(file)
            images += [one for one in members if one.member.lower().endswith(PICTURE_SUFFIXES)]
        else:
            images.append(ImageFile(file))
    return [image for image in images if not image.name.endswith(OVERLAY_SUFFIX)]


def tell_problems(problems: Mapping[str, str], usable: int) -> None:
    """Name and count the pictures that were left out. It is an error if no other remains."""
    by_problem: dict[str, list[str]] = {}
    for name, problem in problems.items():
        by_problem.setdefault(problem, []).append(name)
    lines = []
    for problem, names in by_problem.items():
        if len(names) > _NAMED_IN_FULL:
            lines += [*names, f"Each of those {len(names):,} files: {problem}"]
        else:
            lines += [f"{name}: {problem}" for name in names]
    if lines and not usable:
        raise InputError("\n".join(lines))
    if lines:
        log.warning("\n".join([*lines, f"Left out {len(problems)} that could not be used."]))


def set_images(path: Path) -> dict[str, ImageFile]:
    """A data set's pictures by item id, which is their path within its folder or zip."""
    root = path if path.is_dir() or is_zip(path) else path.parent
    return {Path(image.name).relative_to(root).as_posix(): image for image in find_images([path])}


def picture_hash(content: Content) -> str:
    return file_hash(content) if isinstance(content, Path) else content_hash(cast(bytes, content))


def content_of(image: Source) -> str:
    """Its hash or, if it cannot be read, its name. Reading it for its grains will say why."""
    with suppress(InputError):
        return picture_hash(image.read_unless_large())
    return image.name


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def zipped_files(path: Path) -> list[ImageFile]:
    """Every file in a zip but the stray ones."""
    files = [ImageFile(path, name) for name in sorted(set(_open_zip(path).namelist()))]
    return [
        file
        for file in files
        if not file.inner_path.endswith("/")
        and not any(map(is_stray, PurePosixPath(file.inner_path).parts))
    ]


def _array_content(pixels: np.ndarray) -> Content:
    channels = np.atleast_3d(pixels).shape[2]
    shaped = pixels.ndim in (2, 3) and channels <= 4 and pixels.size > 0
    if not shaped or pixels.dtype.kind not in "buif":
        raise InputError(
            f"An array of {pixels.dtype} with shape {pixels.shape} is not a picture. Give rows by "
            "columns, with any channels last: grey, RGB or RGBA."
        )
    if pixels.dtype == np.uint8 and channels > 2:
        return np.ascontiguousarray(pixels)

    from tifffile import imwrite

    space, alpha = "rgb" if channels > 2 else "minisblack", ["unassalpha"] * (channels in (2, 4))
    pixels = pixels.reshape(pixels.shape[:2]) if channels == 1 else pixels
    imwrite(file := io.BytesIO(), pixels, photometric=space, extrasamples=alpha, metadata=None)
    return file.getvalue()


def _pillow_content(picture: Image.Image) -> Content:
    # Until Pillow loads it, it is just its file, whose scale and 16-bit colour Pillow would drop.
    file = Path(os.fsdecode(getattr(picture, "filename", "")))
    unread = getattr(picture, "tile", None) and getattr(picture, "n_frames", 1) == 1
    if unread and file.suffix.lower() in PICTURE_SUFFIXES and file.is_file():
        return ImageFile(file).read_unless_large()
    kind = "PNG" if picture.mode in _PNG_MODES else "TIFF"
    try:
        upright = ImageOps.exif_transpose(picture)
        upright.save(saved := io.BytesIO(), kind, compress_level=0, compression="raw")
    except (OSError, ValueError) as error:
        raise InputError(f"The PIL image cannot be read: {error}") from None
    return saved.getvalue()


def _open_zip(path: Path) -> ZipFile:
    status = path.stat()
    return _checked_zip(path.absolute(), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _checked_zip(path: Path, size: int, modified_ns: int) -> ZipFile:
    """Kept open, since reading a zip's directory for each picture would take quadratic time."""
    try:
        archive = ZipFile(path)
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a zip: {error}.") from None
    members = archive.infolist()
    if len(members) > MAX_ZIP_FILES:
        raise InputError(f"{path} holds over {MAX_ZIP_FILES:,} files, the limit.")
    if sum(member.file_size for member in members) > max(_HARMLESS_BYTES, MAX_ZIP_RATIO * size):
        raise InputError(f"{path} unpacks to over {MAX_ZIP_RATIO} times its size, the limit.")
    for member in members:
        inner = PureWindowsPath(member.filename)
        if inner.anchor or ".." in inner.parts:
            raise InputError(f"{path} holds {member.filename!r}, a path that leads out of the zip.")
        if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InputError(f"{path} is encrypted or unusually compressed. Unpack it first.")
    return archive
