"""Reads docstrings in the styles of Google, NumPy and Sphinx."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass, field

PARAMETERS = r"arg(?:ument)?s|param(?:eter)?s|keyword arg(?:ument)?s|attributes|inputs?|参数"
OTHERS = r"returns?|yields?|raises?|examples?|notes?|see also|返回值?"
HEADING = re.compile(rf"(?:({PARAMETERS})|{OTHERS})\s*(?:[:\uff1a]\s*(.*))?", re.IGNORECASE)
GOOGLE = re.compile(r"(?:[-*]\s+)?`?(?P<name>\w+)`?\s*(?:\((?P<type>.*?)\))?\s*(?:[:\uff1a]|--?\s)\s*(?P<text>.*)")
NUMPY = re.compile(r"(?P<name>\w+)\s*(?::\s*(?P<type>.*))?(?P<text>)")
SPHINX = re.compile(r"[:@](?:param|arg)\s+(?:(?P<type>[^:]+)\s+)?(?P<name>\w+):\s*(?P<text>.*)")


@dataclass
class Docstring:
    description: str = ""
    # By parameter.
    texts: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)


def parse(text: str | None) -> Docstring:
    doc, prose = Docstring(), []
    lines = inspect.cleandoc(text or "").splitlines()
    entry: re.Pattern[str] | None = None
    in_prose, name, margin = True, "", 0
    for line, following in zip(lines, [*lines[1:], ""]):
        indent, line = len(line) - len(line.lstrip()), line.strip()
        if not line.strip("-="):
            continue
        heading = HEADING.fullmatch(line)
        # "Note: …" within prose is prose, and "notes: …" within a list is a parameter.
        if heading and (not heading[2] or (heading[1] and in_prose)) and not (name and indent >= margin > 0):
            in_prose, name = False, ""
            entry = None if not heading[1] else NUMPY if following.strip().startswith("---") else GOOGLE
            if not (line := heading[2]):
                continue
        if typed := re.fullmatch(r":type (\w+):\s*(.*)", line):
            doc.types[typed[1]], name = typed[2], ""
        elif name and indent > margin:
            doc.texts[name] = f"{doc.texts[name]} {line}".strip()
        elif found := SPHINX.fullmatch(line) or (entry and indent >= margin * bool(name) and entry.fullmatch(line)):
            in_prose, name, margin = False, found["name"], indent
            doc.texts[name] = found["text"]
            doc.types.setdefault(name, found["type"] or "")
        elif re.match(r"[:@]\w+.*:|>>>", line) or not in_prose:
            in_prose, name, entry = False, "", None
        else:
            prose.append(line)
    doc.description = " ".join(prose)
    return doc
