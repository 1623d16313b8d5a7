"""Laying out a new project folder."""

import shutil
import subprocess
from pathlib import Path

from volclass.core.errors import InputError
from volclass.core.files import find_files, text_hash, write_json
from volclass.pipeline.fingerprint import PACKAGE

RECORD = "template.lock"
_TEMPLATE = (
    "dvc.yaml",
    "params.yaml",
    "flows",
    "expectations",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
)


def template_files() -> dict[Path, Path]:
    """Each file of a new project, and its source: in the wheel, or at the root of a checkout."""
    root = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
    files = find_files([root / name for name in _TEMPLATE], [".py", ".json"])
    return {file.relative_to(root): file for file in files}


def check_vacant(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file.")
    for name in [*map(str, template_files()), RECORD, "models", "reports"]:
        if (folder / name).exists():
            raise InputError(f"{folder} already has {name}. Choose a new folder.")
    if shutil.which("git") is None:
        raise InputError("A project needs Git, which is not installed.")


def copy_template(folder: Path) -> None:
    for name, source in template_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    record_template(folder)


def record_template(folder: Path) -> None:
    """Note what was shipped, so that an update can tell which files the user has edited."""
    hashes = {name.as_posix(): text_hash(source) for name, source in template_files().items()}
    write_json(hashes, folder / RECORD)


def commit_template(folder: Path) -> None:
    """Start a repository, since DVC and the record of each run need a commit."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    names = [str(name) for name in [*template_files(), RECORD]]
    git("init")
    git("add", "--force", *names)
    anonymous = ["-c", "user.name=volclass", "-c", "user.email=volclass@localhost"]
    identity = anonymous if git("var", "GIT_COMMITTER_IDENT").returncode else []
    done = git(*identity, "commit", "--message", "Start a volclass project", "--", *names)
    if done.returncode:
        raise InputError(f"{folder} is ready, but Git could not commit it: {done.stderr.strip()}")
