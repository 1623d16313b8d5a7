"""The mark that follows generated data wherever its folder is used."""

from pathlib import Path

from volclass.core.files import write_text

MARKER = "SYNTHETIC.txt"


def mark_synthetic(folder: Path) -> None:
    write_text(
        "volclass generated everything in this folder. None of it is real.\n", folder / MARKER
    )


def is_synthetic(*paths: Path) -> bool:
    """Whether any of `paths` is a marked folder or lies in one."""
    return any(
        (folder / MARKER).is_file()
        for path in paths
        for folder in (path.resolve(), *path.resolve().parents)
    )
