"""Describes the functions and classes of a Python file as skills. python.go runs it as a skill."""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib.util
import inspect
import re
import traceback
from collections.abc import Iterator
from enum import Enum
from inspect import Parameter
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any, Union

import python_docstrings
from python_definitions import FUNCTIONS, Absent, define, has_call, statements
from python_schemas import KINDS, NoSchema, Schema, Schemas, record
from python_sources import SECRET_NAME, Sources
from skillbus import Permanent
from skillbus.target import INPUT_ATTRIBUTES, Signature
from skillbus.values import MAPPINGS, encode, is_a, is_field, is_record

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef]

# The packages that schemas come from, for which no stand-in will do.
TYPE_PACKAGES = {"pydantic", "email_validator", "typing_extensions", "annotated_types"}
# The fields of a manifest that an attribute of the same name sets.
FIELDS = ("version", "owner", "tags", "trigger", "output_type", "dependencies", "cost_level", "priority")
FIELDS_OF_EFFECTS = ("side_effects", "permission_level", "idempotent")
HARMLESS = re.compile(r"logg\w+\.|load_dotenv|sys\.path|warnings\.|\w+\.model_rebuild|os\.environ")


class Skip(Exception):
    pass


def run(path: str) -> dict[str, object]:
    try:
        sources = Sources(Path(path))
        requirements = sources.requirements()
        absent = {module for module in requirements if importlib.util.find_spec(module) is None}
        if absent & TYPE_PACKAGES:
            return {"install": [line for module, line in requirements.items() if module in TYPE_PACKAGES]}
        module = define(sources, absent)
    except BaseException as error:
        own = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(Path(path).parent)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise Permanent(f"{type(error).__name__}: {error}{place}") from None
    data = sources.data_files()
    secret = [file for file in data if SECRET_NAME.search(file.name)]
    top = list(statements(sources.trees[sources.path].body))
    notes = [f"{file.name} may be a secret, and was not copied" for file in secret]
    notes += [f"add the package that provides {name} to requires.python" for name, line in requirements.items() if not line]
    notes += [
        f"line {node.lineno} runs whenever the skill's process starts; put it under if __name__ == '__main__'"
        for node in top
        if isinstance(node, (ast.Expr, ast.For, ast.While)) and has_call(node) and not HARMLESS.match(ast.unparse(node))
    ][:1]
    definitions = {node.name: node for node in top if isinstance(node, (ast.ClassDef, *FUNCTIONS))}
    return {
        "root": sources.root,
        "code": [file.relative_to(sources.root).as_posix() for file in sources.trees],
        "data": [file.relative_to(sources.root).as_posix() for file in data if file not in secret],
        "requires": {"python": [line for line in requirements.values() if line], "env": sorted(sources.variables())},
        "notes": notes,
        "items": [item for node in definitions.values() for item in Candidate(sources, module, node).describe()],
    }


class Candidate:
    """A function or class that may become a skill."""

    def __init__(self, sources: Sources, module: ModuleType, node: Definition) -> None:
        self.sources, self.module, self.node = sources, module, node
        self.value: Any = getattr(module, node.name, None)
        self.is_class = isinstance(node, ast.ClassDef)
        self.repairs: list[str] = []

    def describe(self) -> Iterator[dict[str, object]]:
        is_data = is_record(self.value) or is_a(self.value, Enum, BaseException, tuple)
        if self.value is None or (is_data and not self._method()):
            return
        name = self.node.name
        if isinstance(given := self._attribute("name"), str) and given.strip():
            name = given
        elif name == "run":
            name = self.sources.path.stem
        elif self.is_class:
            name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
        item: dict[str, object] = {"name": name, "line": self.node.lineno}
        try:
            yield {**item, **self._skill(name), "repairs": self.repairs}
        except (Skip, NoSchema) as cause:
            yield {**item, "skip": str(cause)}
        except Exception as error:
            yield {**item, "skip": f"it could not be read: {type(error).__name__}: {error}"}

    def _own(self, value: Any) -> bool:
        return Path(getattr(getattr(value, "__code__", None), "co_filename", "")) in self.sources.trees

    def _method(self) -> str | None:
        """The method to call. Where a library's base class provides run, it is the _run that one wraps."""
        own = (name for name in ("run", "_run") if self._own(inspect.unwrap(getattr(self.value, name, len))))
        return next(own, None)

    def _function(self) -> tuple[str, Any]:
        """Its name for run.python, and what will be called."""
        name = self.node.name
        if name.startswith("_") or name not in getattr(self.module, "__all__", [name]):
            raise Skip("it is private" if name.startswith("_") else "__all__ leaves it out")
        if not self.is_class:
            if name == "main":
                raise Skip("it is the program's entry point")
            marks = [ast.unparse(mark) for mark in self.node.decorator_list]
            if not inspect.isroutine(self.value) or any(mark.startswith("click.") for mark in marks):
                raise Skip("its decorator makes it something other than a function")
            return name, self.value
        if not (method := self._method()):
            raise Skip("it has no run method")
        function = getattr(self.value, method)
        if inspect.isabstract(self.value) or (self.value.__subclasses__() and _is_placeholder(self._node_of(function))):
            raise Skip("it is a base class for others")
        parameters = inspect.signature(self.value).parameters.values()
        if needs := [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]:
            raise Skip(f"it cannot be made without {', '.join(needs)}; give them defaults")
        if inspect.isfunction(inspect.getattr_static(self.value, method)):
            function = MethodType(function, self.value)  # as if bound, which hides self
        return name if method == "run" else f"{name}.{method}", function

    def _node_of(self, function: Any) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        if not self._own(function := inspect.unwrap(function)):
            return None
        code = function.__code__
        nodes = (node for node in ast.walk(self.sources.trees[Path(code.co_filename)]) if isinstance(node, FUNCTIONS))
        return next((n for n in nodes if min(part.lineno for part in (n, *n.decorator_list)) == code.co_firstlineno), None)

    def _attribute(self, name: str) -> Any:
        """An attribute as an instance would have it. None is made, since that may do anything."""
        if self.is_class and (init := self._node_of(self.value.__init__)):
            for written in _initial_values(init, name):
                with contextlib.suppress(Exception):  # it may use the constructor's own names
                    if not has_call(written):
                        return eval(ast.unparse(written), vars(self.module))
        value = getattr(self.value, name, None)
        if value is None and (field := getattr(self.value, "model_fields", {}).get(name)) and not field.is_required():
            value = field.default
        if isinstance(value, property):
            with contextlib.suppress(Exception):
                return value.__get__(object.__new__(self.value))
        return None if isinstance(value, (property, Absent)) or inspect.isroutine(value) else value

    def _skill(self, name: str) -> dict[str, object]:
        target, function = self._function()
        doc = python_docstrings.parse(function.__doc__)
        signature = Signature(function)
        by_name, schema = self._input(function, signature, doc)
        manifest = {"description": self._description(name, doc), "input_schema": schema, **self._output(signature)}
        for field in FIELDS + FIELDS_OF_EFFECTS:
            value = self._attribute(field)
            if (value := self._attribute("triggers") if value is None and field == "trigger" else value) is not None:
                with contextlib.suppress(TypeError, ValueError):
                    encode(value)
                    manifest[field] = value
        if not manifest.get("side_effects") and "side_effects" not in vars(self.value):
            manifest.pop("side_effects", None)  # a base class's empty default says nothing of this one
        if self._attribute("read_only") is True:
            manifest.setdefault("permission_level", "read_only")
        return {"target": target, "by_name": by_name, "manifest": manifest}

    def _description(self, name: str, doc: python_docstrings.Docstring) -> str:
        given = self._attribute("description")
        choices = [" ".join(given.split()) if isinstance(given, str) else ""]
        if self.is_class and not (self.value.__doc__ or "").startswith(f"{self.node.name}("):  # as a dataclass makes up
            choices.append(python_docstrings.parse(self.value.__doc__).description)
        choices.append(doc.description)
        if self.node.name == "run":
            choices.append(python_docstrings.parse(ast.get_docstring(self.sources.trees[self.sources.path])).description)
        if found := next(filter(None, choices), None):
            return found
        self.repairs.append("it has no docstring, so its name stands in for a description; write one")
        return name.replace("_", " ").strip().capitalize() + "."

    def _output(self, signature: Signature) -> dict[str, Schema]:
        schemas = Schemas(set(), output=True)
        hint = next(filter(is_record, map(self._attribute, ("output_schema", "output_model"))), None)
        hint = hint or signature.hints.get("return", Any)
        try:
            schema = {} if hint is type(None) else schemas.finish(schemas.of(hint))
        except NoSchema as cause:
            self.repairs.append(f"it has no output schema, and its result may fail: {cause}")
            return {}
        return {"output_schema": schema} if schema else {}

    def _input(self, function: Any, signature: Signature, doc: python_docstrings.Docstring) -> tuple[bool, Schema]:
        """Whether the arguments go to parameters by name, and their schema."""
        schemas, named = Schemas(self.sources.constants()), signature.named
        if len(named) == 2 and named[0].name == "params" and named[1].name == "context":
            named = named[:1]
        sole = named[0] if len(named) == 1 and signature.fits_object(named[0]) else None
        if sole and is_record(signature.main_type(sole)):
            return False, schemas.finish(schemas.of(signature.main_type(sole)))
        for given in map(self._attribute, INPUT_ATTRIBUTES if self.is_class else ()):
            if is_record(given) or (isinstance(given, dict) and given):
                schema = given if isinstance(given, dict) else schemas.finish(schemas.of(given))
                return not sole or sole.name in schema.get("properties", schema), schema
        if sole:
            is_run = function.__name__ == "run"
            keys = _keys_read(self._node_of(function), sole.name)
            if sole.name == "params" or (
                is_run and (keys or sole.name in ("args", "arguments") or signature.main_type(sole) in MAPPINGS)
            ):
                self.repairs.append(f"{sole.name} has no model, so its fields are those that the code reads; check them")
                fields = {
                    key: schemas.field(_guess(doc.types.get(key, ""), default), doc.texts.get(key), default)
                    for key, default in keys.items()
                }
                return False, schemas.finish(record(fields, [key for key in keys if keys[key] is Parameter.empty]))
        return True, schemas.finish(self._parameters(schemas, signature, doc))

    def _parameters(self, schemas: Schemas, signature: Signature, doc: python_docstrings.Docstring) -> Schema:
        fields, required = {}, []
        for parameter in signature.named:
            name, default = parameter.name, parameter.default
            if is_field(default):
                default = Parameter.empty if default.is_required() else default.default
            try:
                hint = signature.hint(parameter)
                schema = _guess(doc.types.get(name, ""), default) if hint is Any else schemas.of(hint)
            except NoSchema as cause:
                if default is Parameter.empty:
                    raise Skip(f"its parameter {name}: {cause}") from None
                self.repairs.append(f"{name} keeps its default: {cause}")
                continue
            if name not in signature.hints and not schema:
                self.repairs.append(f"{name} has no type hint, so it takes any value")
            if is_field(parameter.default):
                schemas.mark(schema, parameter.default)
            fields[name] = schemas.field(schema, doc.texts.get(name), default)
            required += [name] * (default is Parameter.empty)
        if any(p.kind is p.VAR_POSITIONAL for p in signature.all):
            if not fields and not signature.open:
                raise Skip("it takes only *args, which have no names")
            self.repairs.append("its *args get nothing")
        return record(fields, required, closed=not signature.open)


def _guess(documented: str, default: object) -> Schema:
    """A schema from the type that a docstring names, or else from a default."""
    word = re.match(r"\w*", documented.lower())
    named = getattr(builtins, word[0], None) if word and " or " not in documented else None
    kinds: dict[Any, str] = {**KINDS, list: "array", dict: "object", type(None): ""}
    kind = kinds.get(named) or kinds.get(type(default))
    return {"type": kind} if kind else {}


def _initial_values(init: ast.AST, name: str) -> Iterator[ast.expr]:
    for node in ast.walk(init):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == f"self.{name}":
            yield node.value
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "super().__init__":
            yield from (keyword.value for keyword in node.keywords if keyword.arg == name)


def _is_placeholder(function: ast.FunctionDef | ast.AsyncFunctionDef | None) -> bool:
    return function is None or not any(
        has_call(node) or isinstance(node, ast.Return) for node in function.body if not isinstance(node, ast.Raise)
    )


def _keys_read(function: ast.AST | None, name: str) -> dict[str, object]:
    """The keys that a function reads of a dict, each with its default, or Parameter.empty if it must be there."""
    keys: dict[str, object] = {}
    for node in ast.walk(function) if function else ():
        key: ast.expr | None = None
        default: object = None
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) and ast.unparse(node.value) == name:
            key, default = node.slice, Parameter.empty
        elif isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]) == name:
            key = node.left
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == f"{name}.get" and node.args:
            key, default = node.args[0], getattr(node.args[-1], "value", None) if len(node.args) > 1 else None
            default = None if isinstance(default, ast.AST) else default
        if (
            isinstance(key, ast.Constant)
            and isinstance(key.value, str)
            and keys.get(key.value, Parameter.empty) is Parameter.empty
        ):
            keys[key.value] = default
    return keys
