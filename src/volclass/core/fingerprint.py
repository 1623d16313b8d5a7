"""Which code a stage uses.

DVC sees code through one small file for each stage. It lists the functions, classes and constants
that the stage can reach, each with a hash of its syntax. So it is the same wherever the package is
installed, and no comment, docstring or neighbouring function changes it.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from volclass.core.files import content_hash, text_hash

PACKAGE = Path(__file__).parents[1]
_PLAIN_BASES = {"ABC", "Generic", "Protocol", "NamedTuple"}
_PLAIN_DECORATORS = {"abstractmethod", "cached_property", "classmethod", "property", "staticmethod"}
_LOOK_UPS = {"attrgetter", "getattr", "methodcaller"}
_PARAMS = {"volclass.pipeline.params", "volclass.pipeline.input_params"}
_MODEL_SETTINGS = "volclass.learn.settings"


def fingerprint(*roots: str, package: Path = PACKAGE) -> str:
    """A line for each definition that the `roots`, such as `volclass.ash.masks:cut_out`, reach.

    Types are not inferred, so a reached class's method counts if any reached code uses its name.
    A root such as `module:Class.fit.save` names methods that count besides. Code that is found by
    a string, as a model family is, must be a root itself.
    """
    waiting: list[_Definition] = []
    reached: set[_Definition] = set()
    attributes: set[str] = set()
    for module, _, path in (root.partition(":") for root in roots):
        name, *methods = path.split(".")
        if not (found := _resolve(package, module, name)):
            raise LookupError(f"{module} has no {name}.")
        waiting += found
        attributes.update(methods)
    unused: dict[str, list[_Definition]] = defaultdict(list)
    while waiting:
        if (definition := waiting.pop()) in reached:
            continue
        reached.add(definition)
        used = definition.uses(package)
        # A model's settings count only where its own code is reached.
        waiting += (
            u for u in used if definition.module not in _PARAMS or u.module != _MODEL_SETTINGS
        )
        for name, member in definition.members:
            (waiting if name in attributes else unused[name]).append(member)
        attributes |= definition.attributes
        for name in definition.attributes:
            waiting += unused.pop(name, [])
    return "".join(sorted(f"{each.module}:{each.name} {each.hash}\n" for each in reached))


@dataclass(frozen=True, eq=False)
class _Definition:
    module: str
    name: str
    node: ast.AST
    members: list[tuple[str, "_Definition"]] = field(default_factory=list)
    """The parts of a class that count only if their name is used."""
    templates: list[Path] = field(default_factory=list)

    @cached_property
    def hash(self) -> str:
        text = ast.unparse(self.node) + "".join(map(text_hash, self.templates))
        return content_hash(text.encode())[:16]

    @cached_property
    def names(self) -> set[str]:
        return {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)}

    @cached_property
    def attributes(self) -> set[str]:
        looks_up = self.module not in _PARAMS and self.names & _LOOK_UPS
        # In a class's body a bare name may be a method, and a kept method may be overridden.
        found = set(self.names if isinstance(self.node, ast.ClassDef) else ())
        for node in ast.walk(self.node):
            match node:
                case ast.Attribute(attr=name):
                    found.add(name)
                case ast.FunctionDef(name=name) if isinstance(self.node, ast.ClassDef):
                    found.add(name)
                case ast.Constant(value=str(names)) if looks_up:
                    found.update(names.split("."))
                case ast.MatchClass(kwd_attrs=keys):
                    found.update(keys)
        for template in self.templates:
            found.update(re.findall(r"\.(\w+)", template.read_text(encoding="utf-8")))
        return found

    def uses(self, package: Path) -> Iterator["_Definition"]:
        # Statements that define nothing have the empty name, and run when the module is imported.
        for name in ["", *self.names]:
            yield from _resolve(package, self.module, name)
            for module, member in _parse(package, self.module).imports.get(name, ()):
                for attribute in self.attributes if _file(package, f"{module}.{member}") else ():
                    yield from _resolve(package, f"{module}.{member}", attribute)


@dataclass(frozen=True)
class _Module:
    definitions: dict[str, list[_Definition]]
    imports: dict[str, set[tuple[str, str]]]
    """Each name that is imported from volclass, at any depth: its module, and its name there."""


@cache
def _resolve(package: Path, module: str, name: str) -> list[_Definition]:
    parsed = _parse(package, module)
    imported = (_resolve(package, *origin) for origin in parsed.imports.get(name, ()))
    return [*parsed.definitions.get(name, ()), *(found for some in imported for found in some)]


@cache
def _file(package: Path, module: str) -> Path | None:
    base = package.joinpath(*module.split(".")[1:])
    return next(filter(Path.is_file, [base / "__init__.py", base.with_suffix(".py")]), None)


@cache
def _parse(package: Path, module: str) -> _Module:
    parsed = _Module(defaultdict(list), defaultdict(set))
    if (file := _file(package, module)) is None:
        return parsed
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("volclass"):
            for alias in node.names:
                parsed.imports[alias.asname or alias.name].add((node.module or "", alias.name))
        elif isinstance(body := getattr(node, "body", None), list):
            body[:] = [part for part in body if not _is_docstring(part)]
    defined = {name for node in tree.body for name in _defined_names(node)}
    ours = {*_PLAIN_BASES, *parsed.imports, *defined}
    for node in tree.body:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            for name in _defined_names(node) or [""]:
                parsed.definitions[name].append(_define(file, module, name, node, ours))
            continue
        # Another library's function of the same name is other code.
        for alias in node.names:
            if (name := (alias.asname or alias.name).split(".")[0]) not in parsed.imports:
                origin = ast.Constant(f"{getattr(node, 'module', '')}.{alias.name}")
                parsed.definitions[name].append(_Definition(module, name, origin))
    return parsed


def _define(file: Path, module: str, name: str, node: ast.stmt, ours: set[str]) -> _Definition:
    definition = _Definition(module, name, node)
    # A library may call any method of a class that extends its own.
    if (
        isinstance(node, ast.ClassDef)
        and {ast.unparse(b).split("[")[0] for b in node.bases} <= ours
    ):
        optional = [part for part in node.body if _counts_if_used(module, part)]
        node.body = [part for part in node.body if part not in optional]
        for part in optional:
            (member,) = _defined_names(part)
            definition.members.append((member, _Definition(module, f"{name}.{member}", part)))
    elif any(isinstance(part, ast.Name) and part.id == "PackageLoader" for part in ast.walk(node)):
        definition.templates.extend(sorted(file.parent.glob("templates/*")))
    return definition


def _counts_if_used(module: str, part: ast.stmt) -> bool:
    if module in _PARAMS and isinstance(part, ast.AnnAssign):
        # Params lead to the settings of every part, and a stage reads only some.
        return bool(re.search(r"(Set|Settings|Params|Query)\b", ast.unparse(part.annotation)))
    if not isinstance(part, ast.FunctionDef) or part.name.startswith(("__", "model_post")):
        return False
    # A library may call what it has decorated. Validators that only refuse change no result.
    is_plain = set(map(ast.unparse, part.decorator_list)) <= _PLAIN_DECORATORS
    return is_plain or (module in _PARAMS and part.name.startswith("_check"))


def _defined_names(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=targets):
            return [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
        case ast.If() | ast.Try():
            parts = (part for part in ast.walk(node) if isinstance(part, ast.stmt) and part != node)
            return list({"", *(name for part in parts for name in _defined_names(part))})
    return []


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
