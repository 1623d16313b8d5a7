"""A MkDocs hook that fills two pages, from the commands' help and the params' docstrings."""

import json
import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, get_args, get_origin

import griffe
import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from volclass.cli.app import app
from volclass.pipeline.params import Params

log = logging.getLogger("mkdocs.hooks.reference")


def on_page_markdown(markdown: str, **_: Any) -> str:
    parts = {"commands": _commands, "parameters": _parameters}
    return re.sub(
        r"\*To read the (\w+), run .*", lambda mark: "\n".join(parts[mark[1]]()), markdown
    )


def _commands(command: Any = None, name: str = "volclass") -> Iterator[str]:
    command = command or typer.main.get_command(app)
    for key, child in getattr(command, "commands", {}).items():
        if hasattr(child, "commands"):
            yield from _commands(child, f"{name} {key}")
        else:
            context = typer.Context(child, info_name=f"{name} {key}", terminal_width=80)
            yield f"## {name} {key}\n\n```text\n{child.get_help(context)}\n```\n"


def _parameters() -> Iterator[str]:
    listed: dict[type[BaseModel], str] = {}
    for section, field in Params.model_fields.items():
        yield f"## {section}\n"
        if _group(field):
            yield f"{_description(Params, section)}\n"
        yield "| Key | Default | Meaning |\n|---|---|---|"
        yield from _rows(Params, section, "", section, listed)
        yield ""


def _rows(
    owner: type[BaseModel], name: str, prefix: str, section: str, listed: dict[type[BaseModel], str]
) -> Iterator[str]:
    """A row for a field, then for each key under it. A group is spelt out only the first time."""
    field, said = owner.model_fields[name], _description(owner, name)
    key = "" if owner is Params else prefix + name
    if not (group := _group(field)):
        if not said:
            log.warning(f"{owner.__name__}.{name} has no docstring.")
        yield f"| `{key or name}` | {_default(field)} | {said} {_choices(field)} |"
        return
    if group in listed:
        said += f" It has the same keys as in [`{listed[group]}`](#{listed[group]})."
    if key and said:
        yield f"| `{key}` | | {said} |"
    if group not in listed:
        listed[group] = section
        prefix = f"{key}." * bool(key) + "<name>." * (get_origin(field.annotation) is dict)
        for inner in group.model_fields:
            yield from _rows(group, inner, prefix, section, listed)


def _group(field: FieldInfo) -> type[BaseModel] | None:
    """The settings that a field holds, alone or by name."""
    types = (field.annotation, *get_args(field.annotation))
    return next((t for t in types if isinstance(t, type) and issubclass(t, BaseModel)), None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    if field.default is None:
        return "Unset"
    return f"`{json.dumps(to_jsonable_python(field.default))}`".replace('"', "")


def _choices(field: FieldInfo) -> str:
    if get_origin(field.annotation) is not Literal:
        return ""
    return f"One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."


def _description(owner: type[BaseModel], name: str) -> str:
    docstring = _source()[f"{owner.__module__}.{owner.__name__}"][name].docstring
    return " ".join(docstring.value.split()).replace("|", r"\|") if docstring else ""


@cache
def _source() -> Any:
    return griffe.load("volclass").modules_collection
