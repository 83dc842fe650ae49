"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

LIBRARY = Path(__file__).parents[1] / "msimg_cli"
# Each may import only those before it.
LAYERS = """
    system plugins tables readers datasets steps patches models evaluation markers reports prediction training
    simulation commands cli __main__
"""
# The plugin protocols hand these settings on, and they import nothing but `system`.
SETTINGS = ("patches", "settings")


def executed_imports(node):
    if isinstance(node, ast.ImportFrom):
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from executed_imports(child)


def imports():
    """For each module of the library, the others that it imports. Names are tuples of parts."""
    paths = {p.relative_to(LIBRARY).with_suffix("").parts: p for p in LIBRARY.rglob("*.py")}
    found = {}
    for module, path in paths.items():
        found[module] = set()
        for node in executed_imports(ast.parse(path.read_bytes())):
            top, *below = node.module.split(".")
            assert top != "msimg_registry", f"{path} must reach plugins through their entry points"
            if top == "msimg_cli":
                found[module] |= {tuple(below), *((*below, alias.name) for alias in node.names)} & set(paths)
    del found["__init__",]
    return found


def test_no_package_imports_one_above_it():
    height = LAYERS.split().index
    upward = [(a, b) for a, needed in imports().items() for b in needed if height(b[0]) > height(a[0])]
    assert upward == [(("plugins",), SETTINGS)]


def test_no_modules_import_each_other():
    graph = imports()
    order = list(TopologicalSorter(graph).static_order())
    assert order.index(("system", "errors")) < order.index(("plugins",)) < order.index(("commands", "bin"))
