"""What the `ratings` stage leaves for the stages after it."""

import pandas as pd

from volclass.labels.ratings import Ratings
from volclass.pipeline.project import Project


def study_ratings(project: Project, name: str) -> Ratings:
    return Ratings(pd.read_parquet(project.study_dir(name, "ratings") / "ratings.parquet"))
