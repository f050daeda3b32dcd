"""One of groupcap's modules as a file that runs where groupcap is not installed."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_PACKAGES = ("modeling", "curation", "groupcap_common")


@cache
def standalone_source(module: str) -> str:
    """The module's source, with the definitions that it uses in place of its imports of groupcap.

    It reads source files and imports none. What it copies is named at a module's top level, and
    is imported with `from MODULE import NAME`.
    """
    bundle = _Bundle()
    source, tree = _parsed(module)
    for statement in tree.body:
        for name in _defined(statement):
            bundle.add(module, name)
    docstring = ast.get_source_segment(source, tree.body[0])
    imports = "\n".join(sorted(bundle.imports, key=lambda line: (line.startswith("from"), line)))
    return "\n\n\n".join([f"{docstring}\n\n{imports}", *bundle.definitions]) + "\n"


class _Bundle:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        # Each comes after those that it uses.
        self.definitions: list[str] = []
        self._names: dict[tuple[str, str], str] = {}

    def add(self, module: str, name: str) -> str:
        """Copy a definition, and return its name in the bundle. Built-ins are passed over."""
        source, tree = _parsed(module)
        statement = next((s for s in tree.body if name in _defined(s)), None)
        if isinstance(statement, ast.ImportFrom) and statement.module:
            if statement.module.partition(".")[0] in _PACKAGES:
                return self.add(statement.module, name)
            self.imports.add(f"from {statement.module} import {name}")
        elif isinstance(statement, ast.Import):
            self.imports.add(f"import {name}")
        elif statement is not None and (module, name) not in self._names:
            self._copy(module, statement, source)
        return self._names.get((module, name), name)

    def _copy(self, module: str, statement: ast.stmt, source: str) -> None:
        for name in _defined(statement):
            # Two modules may each have a private name that is spelt alike.
            is_taken = name in self._names.values()
            self._names[module, name] = f"{name}_{len(self._names)}" if is_taken else name
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
        text = "\n".join(source.split("\n")[first - 1 : statement.end_lineno])
        used = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        for name in dict.fromkeys([*_defined(statement), *used]):
            if (new := self.add(module, name)) != name:
                text = re.sub(rf"\b{name}\b", new, text)
        self.definitions.append(text)


@cache
def _parsed(module: str) -> tuple[str, ast.Module]:
    source = _ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    return source, ast.parse(source)


def _defined(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (alias.name for alias in statement.names)
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        for target in (
            statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        ):
            yield from (node.id for node in ast.walk(target) if isinstance(node, ast.Name))
