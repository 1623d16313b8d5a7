"""The features of an ash data set's pictures, each measured once for each preprocessing."""

import pandas as pd

from volclass.ash.features import Measured, measure_images
from volclass.ash.preprocessing import Preprocessing
from volclass.pipeline.items.ash_images import project_images
from volclass.pipeline.items.cache import item_cache
from volclass.pipeline.project import Project


def measure_set(
    project: Project, name: str, items: pd.DataFrame, preprocessing: Preprocessing
) -> Measured:
    """Features and likeness, by position among `items`, which have an `item` and its `content`."""
    images = project_images(project, name)
    files = [images[item] for item in items["item"]]
    cache = item_cache(project, measure_images, preprocessing)
    return measure_images(files, preprocessing, list(items["content"]), cache, with_likeness=True)
