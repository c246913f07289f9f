"""A file's code as text that no comment, docstring, layout or version of Python changes."""

import ast
from functools import cache
from typing import Any, NamedTuple


class Code(NamedTuple):
    text: str
    imports: list[str]


@cache
def read_code(source: bytes) -> Code:
    imports: list[str] = []

    def describe(node: Any) -> Any:
        if isinstance(node, list):
            return [describe(item) for item in node if not _is_docstring(item)]
        if isinstance(node, ast.Constant):
            return repr(node.value)
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Import):
            imports.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports.append(node.module)
        # Newer Pythons add fields, which stay empty in code that older ones can read.
        fields = [(name, describe(value)) for name, value in ast.iter_fields(node) if value]
        return type(node).__name__, [field for field in fields if field[1]]

    return Code(repr(describe(ast.parse(source))), imports)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
