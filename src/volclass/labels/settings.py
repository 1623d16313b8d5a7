"""The choices that turn ratings into labels."""

from typing import Literal

Method = Literal["centred", "paper"]
TEMPERATURE = 0.3
