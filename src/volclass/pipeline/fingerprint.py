"""Which source files a stage uses.

DVC sees code through one fingerprint file per stage. Its path and content are the same wherever
the package is installed, and it changes only with the modules that the stage imports.
"""

import re
from functools import cache
from pathlib import Path

from volclass.core.files import text_hash

PACKAGE = Path(__file__).parents[1]
_hash = cache(text_hash)
_IMPORT = re.compile(r"^\s*(?:from|import) volclass([\w.]*)(?: import (\([^)]*\)|.*))?", re.M)


def fingerprint(module: str, package: Path = PACKAGE) -> str:
    """A line for `module`, and for each file that it imports, directly or not."""
    files: set[Path] = set()
    waiting = _source(package, module.removeprefix("volclass"))
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _uses(package, file)
    return "".join(
        f"{_hash(file)}  {file.relative_to(package).as_posix()}\n" for file in sorted(files)
    )


@cache
def _uses(package: Path, file: Path) -> list[Path]:
    if file.suffix != ".py":
        return []
    source = file.read_text(encoding="utf-8")
    used = sorted(file.parent.glob("templates/*")) if "PackageLoader" in source else []
    for module, names in _IMPORT.findall(source):
        for name in ["", *re.findall(r"\w+", names)]:
            used += _source(package, f"{module}.{name}")
    return used


def _source(package: Path, module: str) -> list[Path]:
    file = package.joinpath(*module.split(".")).with_suffix(".py")
    return [file] if file.is_file() else []
