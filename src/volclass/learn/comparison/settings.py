"""How large a comparison is."""

from typing import Literal, get_args

from pydantic import Field, PositiveInt

from volclass.core.settings import Settings

Algorithm = Literal[
    "decision_tree", "nearest_neighbours", "random_forest", "gradient_boosting", "xgboost"
]


class ComparisonSettings(Settings):
    algorithms: tuple[Algorithm, ...] = Field(get_args(Algorithm), min_length=1)
    trials: PositiveInt = 12
    folds: int = Field(5, ge=2)
    repeats: int = Field(30, ge=2)
