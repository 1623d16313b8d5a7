"""The choices that turn ratings into labels."""

from typing import Literal

Method = Literal["weighted", "paper"]
METHOD: Method = "weighted"
TEMPERATURE = 0.3
"""The paper's. At this temperature the weighted method keeps the sharpness that it fitted."""

REMOVED_METHOD = "centred"
