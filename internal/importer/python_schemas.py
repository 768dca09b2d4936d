"""Makes JSON Schemas of type hints."""

from __future__ import annotations

import dataclasses
import json
import typing
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import python_docstrings
from python_sources import SECRET_NAME
from skillbus.values import LISTS, MAPPINGS, SETS, UNIONS, adapter_of, bare, encode, hints_of, is_a, is_model, is_record

Schema = dict[str, Any]

KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
SCALARS: dict[type, Schema] = {
    **{hint: {"type": kind} for hint, kind in KINDS.items()},
    bytes: {"type": "string"},
    datetime: {"type": "string", "format": "date-time"},
    date: {"type": "string", "format": "date"},
    time: {"type": "string", "pattern": r"^\d\d:\d\d"},  # the format "time" would demand an offset
    timedelta: {"type": "number", "description": "in seconds"},
    Decimal: {"type": ["number", "string"]},
    UUID: {"type": "string", "format": "uuid"},
    PurePath: {"type": "string"},
}
# The attributes in which Pydantic's and annotated-types' marks hold their limits.
LIMITS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum", "pattern": "pattern"}


class NoSchema(Exception):
    """A type has no form in JSON."""


class Schemas:
    """Builds one schema, of an input or an output. `written` holds the constants in the source."""

    def __init__(self, written: set[object], output: bool = False) -> None:
        self._written, self._output = written, output
        self._definitions: dict[str, Schema] = {}
        self._open: list[type] = []

    def finish(self, schema: Schema) -> Schema:
        if "$ref" in schema:
            schema = self._definitions[schema["$ref"].rpartition("/")[2]]
        schema = {**schema, "$defs": self._definitions} if self._definitions else schema
        tidy: Schema = json.loads(encode(schema), object_hook=self._tidy)
        return tidy

    def _tidy(self, schema: Schema) -> Schema:
        if self._output and isinstance(schema.get("format"), str):
            del schema["format"]  # Python's times often lack the offset that a format demands
        if isinstance(schema.get("items"), list) and schema.get("type") == "array":
            schema["prefixItems"] = schema.pop("items")  # as Pydantic 1 writes a tuple
        if schema.get("type") == "object" and isinstance(properties := schema.get("properties"), dict):
            # The bus fills a default in, so one that was computed, as from today's date, would be frozen.
            for name, field in properties.items():
                if isinstance(field, dict) and (SECRET_NAME.search(name) or not self._is_written(field.get("default"))):
                    field.pop("default", None)
        return schema

    def _is_written(self, value: object) -> bool:
        if isinstance(value, (list, dict)):
            return all(map(self._is_written, value.values() if isinstance(value, dict) else value))
        return value is not None and (value in self._written or (isinstance(value, (int, float)) and -value in self._written))

    def of(self, hint: Any) -> Schema:
        schema = self._of(bare(hint))
        while typing.get_origin(hint) and hint is not bare(hint):
            for mark in getattr(hint, "__metadata__", ()):
                self.mark(schema, mark)
            hint = typing.get_args(hint)[0]
        return schema

    def mark(self, schema: Schema, mark: object) -> None:
        """Adds what Annotated or Field(...) says."""
        if isinstance(text := getattr(mark, "description", mark), str):
            schema["description"] = text
        size = "Items" if schema.get("type") == "array" else "Length"
        for attribute, keyword in {**LIMITS, "min_length": f"min{size}", "max_length": f"max{size}"}.items():
            if isinstance(limit := getattr(mark, attribute, None), str if attribute == "pattern" else (int, float)):
                schema[keyword] = limit
        if isinstance(inner := getattr(mark, "metadata", None), list):
            for one in inner:
                self.mark(schema, one)

    def _of(self, hint: Any) -> Schema:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (Any, object) or isinstance(hint, typing.TypeVar):
            return {}
        if origin in UNIONS:
            return _any_of([self.of(arg) for arg in args])
        if origin is typing.Literal or is_a(hint, Enum):
            values = json.loads(encode(list(args or hint)))
            kinds = {KINDS.get(type(value)) for value in values}
            return {**({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}), "enum": values}
        if is_model(hint):
            return self._pydantic(getattr(hint, "model_json_schema", None), hint)
        if is_record(hint):
            return self._record(hint)
        if origin is tuple and args and ... not in args:
            return {"type": "array", "prefixItems": list(map(self.of, args)), "minItems": len(args), "maxItems": len(args)}
        if origin in (*LISTS, *SETS, tuple):
            return {"type": "array", **({"items": self.of(args[0])} if args else {})}
        if origin in MAPPINGS:
            # A result's dict is too often hinted more narrowly than it is.
            values = self.of(args[1]) if args and not self._output else None
            return {"type": "object", **({"additionalProperties": values} if values else {})}
        if scalar := next((schema for kind, schema in SCALARS.items() if is_a(hint, kind)), None):
            return dict(scalar)
        if adapter := adapter_of(hint):
            return self._pydantic(adapter.json_schema, hint)
        raise NoSchema(f"{getattr(hint, '__name__', hint)} has no form in JSON")

    def _pydantic(self, make: Callable[..., Schema] | None, hint: Any) -> Schema:
        try:
            if make:
                schema = make(mode="serialization" if self._output else "validation")
            elif self._output:
                return {"type": "object"}  # Pydantic 1 does not say which fields may be null
            else:
                schema = dict(hint.schema(ref_template="#/$defs/{model}"))  # which it caches
        except Exception as error:
            raise NoSchema(f"{hint.__name__}: {str(error).splitlines()[0]}") from None
        self._definitions.update(schema.pop("$defs", None) or schema.pop("definitions", {}))
        return schema

    def _record(self, hint: Any) -> Schema:
        if hint in self._open:
            return {"type": "object"}
        self._open.append(hint)
        try:
            hints, texts = hints_of(hint), python_docstrings.parse(hint.__doc__).texts
            if not dataclasses.is_dataclass(hint):
                fields = {name: self.field(self.of(one), texts.get(name)) for name, one in hints.items()}
                return record(fields, [name for name in hints if _is_required(hint, name, hints[name])])
            fields, required = {}, []
            for one in dataclasses.fields(hint):
                if one.init or self._output:
                    text = one.metadata.get("description") or texts.get(one.name)
                    fields[one.name] = self.field(self.of(hints[one.name]), text, one.default)
                    required += [one.name] * (one.default is one.default_factory is dataclasses.MISSING)
            return record(fields, required, closed=not self._output)
        finally:
            self._open.pop()

    def field(self, schema: Schema, text: str | None, default: object = dataclasses.MISSING) -> Schema:
        if text:
            schema["description"] = text
        if default is None and self._output:
            return _any_of([schema, {"type": "null"}])
        try:
            return {**schema, "default": json.loads(encode(default))}
        except (TypeError, ValueError):
            return schema


def record(fields: dict[str, Schema], required: list[str], closed: bool = False) -> Schema:
    schema: Schema = {"type": "object", "properties": fields}
    return {**schema, **({"required": required} if required else {}), **({"additionalProperties": False} if closed else {})}


def _is_required(typed_dict: Any, name: str, hint: Any) -> bool:
    # The class itself cannot tell under `from __future__ import annotations`.
    wrapper = getattr(typing.get_origin(hint), "_name", "")
    return wrapper == "Required" or (wrapper != "NotRequired" and name in typed_dict.__required_keys__)


def _any_of(choices: list[Schema]) -> Schema:
    if {} in choices:
        return {}
    first, *rest = choices
    if isinstance(first.get("type"), str) and "enum" not in first and all(set(one) == {"type"} for one in rest):
        kinds = [one["type"] for one in choices]
        if all(isinstance(kind, str) for kind in kinds) and (set(first) == {"type"} or kinds[1:] == ["null"]):
            return {**first, "type": list(dict.fromkeys(kinds))}
    return {"anyOf": choices}
