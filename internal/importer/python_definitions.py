"""Runs only what it takes to define a file's functions and classes."""

from __future__ import annotations

import ast
import copy
import inspect
import os
import re
import sys
from collections.abc import Iterator
from importlib import machinery
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from python_sources import Sources
from skillbus.loading import SourceLoader, load

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (ast.Import, ast.ImportFrom, ast.ClassDef, *FUNCTIONS)
ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
PREPARATION = re.compile(r"sys\.path\.\w+\(|\w+\.(model_rebuild|update_forward_refs)\(")


class Absent(ModuleType):
    """Stands in for a package that is not installed, and for all that comes from it."""

    __path__: list[str] = []  # noqa: RUF012

    def __getattr__(self, name: str) -> Absent:
        if name.startswith("__") or name in ("_name", "_is_protocol"):
            raise AttributeError(name)
        return Absent(f"{self.__name__}.{name}")

    def __call__(self, *args: object, **_: object) -> object:
        decorated = len(args) == 1 and (inspect.isfunction(args[0]) or inspect.isclass(args[0]))
        return args[0] if decorated else self

    def __getitem__(self, _: object) -> Absent:
        return self

    def __or__(self, _: object) -> Absent:
        return self

    __ror__ = __or__

    def __mro_entries__(self, _: object) -> tuple[()]:
        return ()


class AbsentFinder:
    def __init__(self, modules: set[str]) -> None:
        self.modules = modules

    def find_spec(self, name: str, *_: object) -> machinery.ModuleSpec | None:
        loader: Any = self
        return machinery.ModuleSpec(name, loader) if name.partition(".")[0] in self.modules else None

    def create_module(self, spec: machinery.ModuleSpec) -> Absent:
        return Absent(spec.name)

    def exec_module(self, _: ModuleType) -> None:
        pass


def statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that an import runs, from inside if and try too."""
    for node in body:
        if not _is_main_guard(node):
            yield node
            for block in _blocks(node):
                yield from statements(block)


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "'__main__'" in (test := ast.unparse(node.test)) and "==" in test


def _blocks(node: ast.stmt) -> list[list[ast.stmt]]:
    if isinstance(node, ast.Try):
        return [node.body, node.orelse, node.finalbody, *(handler.body for handler in node.handlers)]
    return [node.body, node.orelse] if isinstance(node, ast.If) else []


def _names(node: ast.AST, context: type[ast.expr_context], bodies: bool = False) -> Iterator[str]:
    """The names that a node reads or binds. Function bodies count only if asked for."""
    if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, context):
        yield node.id if isinstance(node, ast.Name) else node.attr
    for child in ast.iter_child_nodes(node):
        if bodies or not (isinstance(node, FUNCTIONS) and child in node.body):
            yield from _names(child, context, bodies)


def _is_preparation(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and bool(PREPARATION.match(ast.unparse(node)))


def _needed(sources: Sources) -> set[str]:
    """The names, in any of the files, that definitions use directly or through others."""
    needed: set[str] = set()
    uses: dict[str, set[str]] = {}
    for node in (node for tree in sources.trees.values() for node in statements(tree.body)):
        if isinstance(node, FUNCTIONS):
            uses.setdefault(node.name, set()).update(_names(node, ast.Load, bodies=True))
        if isinstance(node, DEFINITIONS) or _is_preparation(node):
            needed.update(_names(node, ast.Load))
        elif isinstance(node, ast.If):
            defines = any(isinstance(inner, DEFINITIONS) for inner in statements([node]))
            needed.update(_names(node.test, ast.Load) if defines else ())
        elif not _blocks(node):
            for name in _names(node, ast.Store):
                uses.setdefault(name, set()).update(_names(node, ast.Load))
    pending = list(needed)
    while pending:
        pending.extend(more := uses.get(pending.pop(), set()) - needed)
        needed |= more
    return needed


def _trim(body: list[ast.stmt], needed: set[str]) -> list[ast.stmt]:
    kept: list[ast.stmt] = []
    for node in body:
        blocks = _blocks(node)
        for block in blocks:
            block[:] = _trim(block, needed) or [ast.Pass()]
        if _is_main_guard(node) or (blocks and all(isinstance(block[0], ast.Pass) for block in blocks)):
            continue
        binds_needed = not blocks and not needed.isdisjoint(_names(node, ast.Store))
        if binds_needed or isinstance(node, (ast.Try, *DEFINITIONS)) or _is_preparation(node):
            kept.append(node)
        elif blocks or (isinstance(node, (ast.Expr, *ASSIGNMENTS)) and not has_call(node)) or hasattr(node, "type_params"):
            # It may use a name whose statement was left out.
            tolerant = ast.ExceptHandler(ast.Name("NameError", ast.Load()), None, [ast.Pass()])
            kept.append(node if isinstance(node, ast.Expr) and not kept else ast.Try([node], [tolerant], [], []))
    return kept


def has_call(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for inner in ast.walk(node))


def define(sources: Sources, absent: set[str]) -> ModuleType:
    """Imports the file, less the statements that no definition needs, and with stand-ins for absent packages."""
    needed = _needed(sources)

    class Loader(SourceLoader):
        def get_code(self, fullname: str) -> CodeType:
            tree = copy.deepcopy(sources.trees.get(Path(self.path))) or ast.parse(self.get_data(self.path))
            tree.body = _trim(tree.body, needed)
            return compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)

    os.environ.update({name: "1" for name, required in sources.variables().items() if required})
    sys.meta_path.append(AbsentFinder(absent))
    os.chdir(sources.root)
    return load(sources.root, str(sources.path), Loader)
