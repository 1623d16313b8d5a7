"""How each kind of model is trained."""

from volclass.core.settings import Settings


class XGBoostSettings(Settings):
    trees: int = 300


class VitSettings(Settings):
    size_px: int = 224
