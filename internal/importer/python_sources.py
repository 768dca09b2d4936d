"""Reads, without running it, what a Python file needs: files, packages and environment variables."""

from __future__ import annotations

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator
from importlib import machinery, metadata
from pathlib import Path

# Only a package that is installed, listed in requirements.txt or named here is required. To guess that a
# package is called what its module is could install a stranger's code.
WELL_KNOWN = {
    **{
        name: name.replace("_", "-")
        for name in """aiohttp annotated_types anthropic arrow attrs boto3 click cryptography email_validator fastapi
        feedparser flask httpx jinja2 jsonschema lxml markdown matplotlib mcp networkx numpy openai openpyxl packaging
        pandas pendulum polars psutil pyarrow pydantic pydantic_settings pymongo pypdf pytz redis requests rich scipy
        slack_sdk sqlalchemy stripe sympy tabulate tenacity toml tqdm typer typing_extensions urllib3""".split()  # noqa: SIM905
    },
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "jwt": "PyJWT",
    "nats": "nats-py",
    "PIL": "Pillow",
    "pptx": "python-pptx",
    "sklearn": "scikit-learn",
    "yaml": "PyYAML",
}

GIVEN_VARIABLES = {"PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TZ"}
SECRET_NAME = re.compile(r"secret|passw|token|credential|(^|[^a-z]|api)key([^a-z]|$)|\.pem$", re.IGNORECASE)


class Sources:
    """A file, and the modules beside it that it imports."""

    def __init__(self, path: Path) -> None:
        self.path, self.root = path, path.parent
        self.trees: dict[Path, ast.Module] = {}
        self.foreign: set[str] = set()
        tree = _parse(path)
        if any(level or name.partition(".")[0] == self.root.name for name, level, _ in _imports(tree)):
            while (self.root / "__init__.py").is_file() and self.root != self.root.parent:
                self.root = self.root.parent
        self._follow(path)
        self._find(".".join(path.parent.relative_to(self.root).parts), self.root)
        self.nodes = [node for tree in self.trees.values() for node in ast.walk(tree)]

    def _follow(self, path: Path) -> None:
        if path in self.trees:
            return
        self.trees[path] = _parse(path)
        for name, level, needed in _imports(self.trees[path]):
            top = name.partition(".")[0]
            if level:
                if not (folder := path.parents[level - 1]).is_relative_to(self.root):
                    raise ImportError(f"{path.name} imports from above {self.root}")
                self._find(name, folder)
            elif top != "skillbus" and not _is_standard(top):
                found = any(self._find(name, folder) for folder in (self.root, self.path.parent))
                self.foreign.update([top] if needed and not found else [])

    def _find(self, name: str, folder: Path) -> bool:
        found = False
        for part in filter(None, name.split(".")):
            folder /= part
            for file in filter(Path.is_file, [folder / "__init__.py", folder.with_name(part + ".py")]):
                self._follow(file)
                found = True
        return found

    def _environment_reads(self) -> Iterator[list[ast.expr]]:
        for node in self.nodes:
            if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
                if ast.unparse(node.value) in ("os.environ", "environ"):
                    yield [node.slice]
            elif isinstance(node, ast.Call) and re.fullmatch(r"(os\.)?(getenv|environ\.get)", ast.unparse(node.func)):
                yield [*node.args, *(keyword.value for keyword in node.keywords), ast.Constant(None)]

    def variables(self) -> dict[str, bool]:
        """The environment variables that are read by name, and whether the code fails without each."""
        found: dict[str, bool] = {}
        for name, *fallback in self._environment_reads():
            if isinstance(name, ast.Constant) and isinstance(name.value, str) and name.value not in GIVEN_VARIABLES:
                found[name.value] = found.get(name.value, False) or not fallback
        return found

    def constants(self) -> set[object]:
        """The values written in the code, other than what stands in for a variable."""
        fallbacks = {id(node) for read in self._environment_reads() for node in read}
        return {node.value for node in self.nodes if isinstance(node, ast.Constant) and id(node) not in fallbacks}

    def data_files(self) -> list[Path]:
        """The files beside the code that it names."""
        names = [text for text in self.constants() if isinstance(text, str) and re.fullmatch(r"\w[\w ./-]{0,80}", text)]
        names = [name for name in names if "/." not in name and len(name.encode()) < 200]
        folders = {path.parent for path in self.trees}
        folders |= {folder / name for folder in folders for name in names if (folder / name).is_dir()}
        files = {folder / name for folder in folders for name in names if "." in name and (folder / name).is_file()}
        return sorted(f for f in files - set(self.trees) if f.resolve().is_relative_to(self.root.resolve()))

    def requirements(self) -> dict[str, str | None]:
        """The requirement for each module from elsewhere, where it can be told."""
        modules = set(self.foreign)
        if "pydantic" in modules and any(getattr(node, "name", "") in ("EmailStr", "NameEmail") for node in self.nodes):
            modules.add("email_validator")
        listed, installed = self._listed(), _installed() if modules else {}
        found: dict[str, str | None] = {}
        for module in sorted(modules):
            package = installed.get(module) or WELL_KNOWN.get(module)
            found[module] = listed.get(_normal(package or module), package)
        if found.get("pydantic") == installed.get("pydantic", "") and metadata.version("pydantic").startswith("1."):
            found["pydantic"] = "pydantic<2"
        return found

    def _listed(self) -> dict[str, str]:
        file = self.root / "requirements.txt"
        data = file.read_bytes() if file.is_file() else b""
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
        # A requirement with an address may hold a password, and is left out.
        lines = (re.fullmatch(r"\s*(([A-Za-z0-9][\w.-]*)[^#@\\]*?)\s*([#\\].*)?", line) for line in text.splitlines())
        return {_normal(line[2]): line[1].partition(" --")[0] for line in lines if line}


def _parse(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes(), str(path))


def _normal(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _is_standard(module: str) -> bool:
    if module in getattr(sys, "stdlib_module_names", sys.builtin_module_names):
        return True
    library = sysconfig.get_path("stdlib")
    return machinery.PathFinder.find_spec(module, [library, f"{library}/lib-dynload"]) is not None


def _installed() -> dict[str, str]:
    """The package of each module that exactly one package from an index provides."""
    providers: dict[str, set[str]] = {}
    for package in metadata.distributions():
        if package.read_text("direct_url.json") is None:
            for module in {file.parts[0].partition(".")[0] for file in package.files or () if file.suffix != ".pyc"}:
                providers.setdefault(module, set()).add(package.metadata["Name"])
    return {module: names.pop() for module, names in providers.items() if len(names) == 1}


def _imports(node: ast.AST, needed: bool = True) -> Iterator[tuple[str, int, bool]]:
    """Each name that may be a module, its count of leading dots, and whether the code fails without it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, 0, needed) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((f"{node.module or ''}.{alias.name}", node.level, needed) for alias in node.names)
    optional: list[ast.stmt] = []
    if isinstance(node, ast.If) and re.search(r"TYPE_CHECKING|__name__ ==", ast.unparse(node.test)):
        optional = node.body
    elif isinstance(node, ast.Try):
        handlers = "\n".join(map(ast.unparse, node.handlers))
        if re.search(r"ImportError|ModuleNotFoundError", handlers) and not re.search(r"\braise\b|\bexit\(", handlers):
            optional = node.body
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, needed and child not in optional)
