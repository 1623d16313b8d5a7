"""The mark that follows generated data wherever its folder is used."""

from pathlib import Path

from volclass.core.files import folder_hashes, write_text

MARKER = "SYNTHETIC.txt"
_NOTE = "volclass generated these files. None of them is real.\n"


def mark_synthetic(folder: Path) -> None:
    """Mark `folder`, listing the files that it holds now."""
    write_text(_NOTE + "".join(_listing(folder)), folder / MARKER)


def is_synthetic(*paths: Path) -> bool:
    """Whether any of `paths` is a marked folder or lies in one."""
    return any(
        (folder / MARKER).is_file()
        for path in paths
        for folder in (path.resolve(), *path.resolve().parents)
    )


def foreign_files(folder: Path) -> list[Path]:
    """Files in a marked folder that someone has added or edited since."""
    generated = set((folder / MARKER).read_text(encoding="utf-8").splitlines(keepends=True))
    return [folder / name for line, name in _listing(folder).items() if line not in generated]


def _listing(folder: Path) -> dict[str, str]:
    hashes = folder_hashes(folder)
    return {f"{digest}  {name}\n": name for name, digest in hashes.items() if name != MARKER}
