"""Ash data sets."""

from pathlib import Path

from volclass.ash.settings import ComponentrySettings
from volclass.core.settings import Settings


class AshSet(Settings):
    path: Path
    added: tuple[Path, ...] = ()
    """Folders of doubtful grains that `ash classify` added. Their content never changes."""
    componentry: ComponentrySettings = ComponentrySettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path, *self.added)
