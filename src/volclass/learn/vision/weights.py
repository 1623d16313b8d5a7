"""Finding pretrained weights, and fetching them once."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash

_SETTINGS = ["config.json", "preprocessor_config.json"]
# Older models have only the second, from which transformers reads tensors and runs no code.
_TENSORS = ["model.safetensors", "pytorch_model.bin"]


class MissingWeights(InputError):
    pass


def tensors_file(folder: Path) -> Path:
    """The file that transformers loads from `folder`, which may not be there."""
    files = [folder / name for name in _TENSORS]
    return next(filter(Path.is_file, files), files[0])


def weights_files(folder: Path) -> list[Path]:
    """The tensors, their configuration, and how pictures are scaled for them."""
    return [tensors_file(folder), *(folder / name for name in _SETTINGS)]


def weights_hash(folder: Path) -> str:
    return content_hash("".join(map(file_hash, weights_files(folder))).encode())


def local_weights(backbone: str, root: Path) -> Path:
    """The folder that `backbone` names: one below `root`, a trained model's, or a hub download."""
    folders = [root / backbone / "network", root / backbone]
    # A folder's name need not be one that the hub allows.
    with suppress(HFValidationError):
        cached = try_to_load_from_cache(backbone, _SETTINGS[0], constants.HF_HUB_CACHE)
        folders += [Path(cached).parent] if isinstance(cached, str) else []
    for folder in folders:
        if all(map(Path.is_file, weights_files(folder))):
            return folder
    raise MissingWeights(
        f"The pretrained weights {backbone} are not on this machine. Run again with a connection "
        f"to huggingface.co, or set vit.backbone to a folder that holds {', '.join(_SETTINGS)} "
        f"and {' or '.join(_TENSORS)}."
    )


def fetch_weights(backbone: str, root: Path) -> Path:
    """`local_weights`, after a download if that is needed and possible."""
    try:
        return local_weights(backbone, root)
    except MissingWeights as missing:
        from huggingface_hub import snapshot_download

        try:
            for name in _TENSORS:
                folder = snapshot_download(backbone, allow_patterns=[*_SETTINGS, name])
                if Path(folder, name).is_file():
                    break
        # The hub's failures share no base class short of this.
        except Exception as error:
            raise MissingWeights(f"{missing} ({type(error).__name__})") from None
        return local_weights(backbone, root)
