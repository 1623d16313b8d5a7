"""Ash data sets."""

from pathlib import Path

from volclass.core.settings import Settings


class AshSet(Settings):
    path: Path

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)
