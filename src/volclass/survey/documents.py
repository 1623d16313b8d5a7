"""The small YAML files that an organiser writes."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from volclass.core.errors import InputError
from volclass.core.settings import Settings

MAX_DOCUMENT_BYTES = 2**18

Document = TypeVar("Document", bound=Settings)


def read_document(path: Path, model: type[Document]) -> Document:
    """Every value is read as text and typed by `model`, so that an id such as 007 stays whole."""
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_DOCUMENT_BYTES >> 10} kB.")
    try:
        return model.model_validate(YAML(typ="base").load(path))
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        problems = (
            [str(path), ".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")]
            for each in error.errors()
        )
        raise InputError("\n".join(": ".join(filter(None, p)) + "." for p in problems)) from None
