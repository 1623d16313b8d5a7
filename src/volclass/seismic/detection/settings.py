"""The few choices that detection leaves open."""

from pydantic import Field, PositiveInt

from volclass.core.settings import Settings


class DetectionSettings(Settings):
    threshold: float = Field(7.0, ge=4, le=1000)
    """How far a rise must stand out, in standard deviations of the noise, over all stations."""
    min_stations: PositiveInt | None = None
    """How many stations must show an event, if that many are recording. By default two, but of
    only two stations one is enough for a clear event."""
    min_correlation: float = Field(0.7, gt=0, le=1)
    """How alike the waveforms of two events must be for them to be of one family."""
    templates: bool = False
    """Whether to search for the members of each family that the trigger missed. It is slower."""
