"""`volclass ash features`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from volclass.ash.features import measure_images
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.remarks import tell_remarks
from volclass.ash.sources import require_images, tell_problems


def features(paths: Sequence[Path], bit_depth: int | None = None) -> pd.DataFrame:
    """`image` and the 33 features of each picture of a grain in files, folders and zips.

    `bit_depth` is that of pictures stored in 16 bits. A broken picture is named on standard error
    and left out.
    """
    images = require_images(paths)
    table, problems, remarks = measure_images(images, Preprocessing(bit_depth=bit_depth))
    tell_remarks(remarks)
    tell_problems({images[at].name: problem for at, problem in problems.items()}, len(table))
    table.insert(0, "image", [images[position].name for position in table.index])
    return table.reset_index(drop=True)
