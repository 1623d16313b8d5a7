"""A project's folder, and the places in it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from volclass.core.errors import InputError
from volclass.core.synthetic import is_synthetic
from volclass.pipeline.params import Params, load_params


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls, start: str | Path | None = None) -> "Project":
        """The project that holds `start`, by default the current folder."""
        start = Path(start or ".").resolve()
        for folder in (start, *start.parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                return cls(folder)
        raise InputError(f"{start} is not in a volclass project. Make one with `volclass init`.")

    def __fspath__(self) -> str:
        return str(self.root)

    @cached_property
    def params(self) -> Params:
        return load_params(self.root / "params.yaml")

    def input_path(self, path: Path) -> Path:
        """A path from `params.yaml`, where it may be relative to the project."""
        return self.root / path

    def set_is_synthetic(self, name: str) -> bool:
        return is_synthetic(*map(self.input_path, self.params.data_sets[name].inputs))

    def study_is_synthetic(self, name: str) -> bool:
        study = self.params.ratings[name]
        if study.rates in self.params.data_sets and self.set_is_synthetic(study.rates):
            return True
        return is_synthetic(self.input_path(study.path))

    def model_dir(self, name: str, model: str) -> Path:
        return self.root / "models" / name / model

    @property
    def demo_dir(self) -> Path:
        return self.root / "data/demo"

    def inbox(self, name: str, instead: str | Path | None = None) -> Path:
        """The folder in which `scans` or `events` arrive."""
        if instead is None:
            (usual := self.root / "inbox" / name).mkdir(parents=True, exist_ok=True)
            return usual
        if not Path(instead).is_dir():
            raise InputError(f"{instead} is not a folder.")
        return Path(instead).resolve()

    @property
    def results_dir(self) -> Path:
        """What `volclass watch` has classified, which no stage touches."""
        return self.root / "results"

    @property
    def state_dir(self) -> Path:
        """Caches and bookkeeping, all of which can be made again."""
        return self.root / ".volclass"

    @property
    def cache_dir(self) -> Path:
        return self.state_dir / "cache"
