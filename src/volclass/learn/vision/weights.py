"""Finding pretrained weights, and fetching them once."""

from pathlib import Path

from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

from volclass.core.errors import InputError

_FILES = ["config.json", "preprocessor_config.json", "model.safetensors"]


class MissingWeights(InputError):
    pass


def local_weights(backbone: str, root: Path) -> Path:
    """The folder that `backbone` names: one below `root`, a trained model's, or a hub download."""
    for folder in (root / backbone / "network", root / backbone):
        if all((folder / name).is_file() for name in _FILES):
            return folder
    if backbone.count("/") == 1 and not backbone.startswith((".", "/")):
        cached = [try_to_load_from_cache(backbone, name, constants.HF_HUB_CACHE) for name in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
    raise MissingWeights(
        f"The pretrained weights {backbone} are not on this machine. Run again with a connection "
        f"to huggingface.co, or set vit.backbone to a folder that holds {', '.join(_FILES)}."
    )


def fetch_weights(backbone: str, root: Path) -> Path:
    """`local_weights`, after a download if that is needed and possible."""
    try:
        return local_weights(backbone, root)
    except MissingWeights as missing:
        try:
            snapshot_download(backbone, allow_patterns=_FILES)
        # The hub's failures share no base class short of this.
        except Exception as error:
            raise MissingWeights(f"{missing} ({type(error).__name__})") from None
        return local_weights(backbone, root)
