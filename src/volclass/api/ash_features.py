"""`volclass ash features`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from volclass.ash.features import measure_images
from volclass.ash.sources import require_images, tell_problems


def features(paths: Sequence[Path]) -> pd.DataFrame:
    """`image` and the 33 features of each picture of a grain in files, folders and zips.

    A broken picture is named on standard error and left out.
    """
    images = require_images(paths)
    table, problems = measure_images(images)
    tell_problems({images[at].name: problem for at, problem in problems.items()}, len(table))
    table.insert(0, "image", [images[position].name for position in table.index])
    return table.reset_index(drop=True)
