"""The texts, classes and limits that are the organiser's to edit, in YAML."""

import io
import json
from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field, PositiveInt, StringConstraints, ValidationError
from ruamel.yaml import YAML, YAMLError

from volclass.core.errors import InputError
from volclass.core.files import write_text
from volclass.core.settings import Settings
from volclass.core.tables import heading_key
from volclass.labels.ratings_file import KEY_COLUMNS, RESERVED_COLUMNS, USEFULNESS_PREFIX

_MAX_BYTES = 2**18
Names = TypeVar("Names", bound=Collection[str])
Document = TypeVar("Document", bound=Settings)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
PlotName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]


def read_document(source: Path | str | Mapping[str, object], model: type[Document]) -> Document:
    """Every value is read as text and typed by `model`, so that an id such as 007 stays whole."""
    path = Path("The dict" if isinstance(source, Mapping) else source)
    try:
        if isinstance(source, Mapping):
            return model.model_validate(
                YAML(typ="base").load(json.dumps(source, ensure_ascii=False))
            )
        if not path.is_file():
            raise InputError(f"{path} is not a file.")
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is over the limit of {_MAX_BYTES >> 10} kB.")
        return model.model_validate(YAML(typ="base").load(path))
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        problems = (
            [str(path), ".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")]
            for each in error.errors()
        )
        raise InputError("\n".join(": ".join(filter(None, p)) + "." for p in problems)) from None


def check_class_names(names: Names) -> Names:
    """A class is a column of the ratings file, so it cannot be named like another column."""
    taken = set(map(heading_key, [*KEY_COLUMNS, *RESERVED_COLUMNS]))
    for name in names:
        if heading_key(name) in taken or name.lower().startswith(USEFULNESS_PREFIX):
            raise ValueError(f"the class {name} is named like another column of the ratings")
        taken.add(heading_key(name))
    return names


class Limits(Settings):
    requests_per_minute: PositiveInt = 600
    """For each rater."""
    visitor_requests_per_minute: PositiveInt = 6000
    """For each address, from those who are not raters yet."""
    new_raters_per_hour: PositiveInt = 1000
    """For each address."""


class Questionnaire(Settings):
    title: str
    introduction: str
    consent: str
    thanks: str
    noun: Name
    classes: Annotated[
        dict[Name, str], Field(min_length=2, max_length=30), AfterValidator(check_class_names)
    ]
    roles: list[Name]
    regions: list[Name]
    plots: dict[PlotName, str]
    limits: Limits = Limits()


def write_questionnaire(
    path: Path, kind: str, labels: Sequence[str], detected: bool = False
) -> None:
    """Write the starting texts. If the data has `labels`, they are the classes.

    Items that were `detected` can also be what no analyst would have put in a catalogue.
    """
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    if not (starting := files("volclass.survey") / "defaults" / f"{kind}.yaml").is_file():
        raise InputError(f"There are no starting texts for {kind}. Write {path} yourself.")
    texts = yaml.load(starting.read_bytes())
    further = texts.pop("detected", {})
    if len(labels) > 1:
        known = {heading_key(name): text for name, text in {**further, **texts["classes"]}.items()}
        texts["classes"] = {label: known.get(heading_key(label), "") for label in labels}
    if detected:
        named = set(map(heading_key, labels))
        texts["classes"].update({k: v for k, v in further.items() if heading_key(k) not in named})
    yaml.dump(texts, written := io.StringIO())
    write_text(written.getvalue(), path)


def read_questionnaire(path: Path, rated: Collection[str]) -> Questionnaire:
    """Read it, refusing an edit that would orphan the answers given for a `rated` class."""
    questionnaire = read_document(path, Questionnaire)
    if lost := sorted(set(rated) - set(questionnaire.classes)):
        raise InputError(
            f"{path}: there are answers for {', '.join(lost)}, so it must stay under `classes`. "
            "You can reword a definition or add a class, but not rename or remove one in use."
        )
    return questionnaire
