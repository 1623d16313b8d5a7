"""The batches that are proposed to raters."""

from pydantic import PositiveInt

from volclass.core.settings import Settings


class BatchParams(Settings):
    count: PositiveInt = 8
    size: PositiveInt = 10
