"""Picture files in folders and zips."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from volclass.core.errors import InputError
from volclass.core.files import find_files, is_stray

log = logging.getLogger(__name__)


PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
OVERLAY_SUFFIX = ".overlay.jpg"
MAX_FILE_BYTES = 2**31 - 1
MAX_ZIP_FILES = 200_000
MAX_ZIP_RATIO = 200
_HARMLESS_BYTES = 2**26
_NAMED_IN_FULL = 3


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


def find_images(paths: Sequence[Path]) -> list[ImageFile]:
    """Each named file, and the pictures in each folder and zip, in a stable order.

    The overlays that `segment` draws are passed over.
    """
    return [
        image
        for file in find_files(paths, [*PICTURE_SUFFIXES, ".zip"])
        for image in (_zipped_images(file) if is_zip(file) else [ImageFile(file)])
        if not image.name.endswith(OVERLAY_SUFFIX)
    ]


def require_images(paths: Sequence[Path]) -> list[ImageFile]:
    if not (images := find_images(paths)):
        raise InputError(f"There are no pictures in {', '.join(map(str, paths))}.")
    return images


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
        log.info("\n".join([*lines, f"Left out {len(problems)} that could not be used."]))


def set_images(path: Path) -> dict[str, ImageFile]:
    """A data set's pictures by item id, which is their path within its folder or zip."""
    root = path if path.is_dir() or is_zip(path) else path.parent
    return {Path(image.name).relative_to(root).as_posix(): image for image in find_images([path])}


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


def _zipped_images(path: Path) -> list[ImageFile]:
    return [file for file in zipped_files(path) if file.member.lower().endswith(PICTURE_SUFFIXES)]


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
        _check_member(path, member)
    return archive


def _check_member(path: Path, member: ZipInfo) -> None:
    inner = PureWindowsPath(member.filename)
    if inner.anchor or ".." in inner.parts:
        raise InputError(f"{path} holds {member.filename!r}, a path that leads out of the zip.")
    if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError(f"{path} is encrypted or unusually compressed. Unpack it first.")
