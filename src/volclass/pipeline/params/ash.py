"""Ash data sets."""

from pathlib import Path

from volclass.ash.preprocessing import BitDepth, Preprocessing
from volclass.ash.settings import ComponentrySettings
from volclass.core.settings import Settings


class AshSet(Settings):
    path: Path
    added: tuple[Path, ...] = ()
    """Folders of doubtful grains that `ash classify` added. Their content never changes."""
    componentry: ComponentrySettings = ComponentrySettings()
    bit_depth: BitDepth | None = None
    """Of pictures stored in 16 bits. Models that are trained on the set keep it."""

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(bit_depth=self.bit_depth)

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path, *self.added)
