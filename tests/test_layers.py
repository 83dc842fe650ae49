"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

LIBRARY = Path(__file__).parents[1] / "msimg_cli"
# Each may import only those before it.
LAYERS = """
    errors limits console memory algebra compiled processes cluster parallel storage patch_settings plugins
    plugin_survey tables readers runs spectra datasets inputs building preparation models evaluation patches
    explanation reports hub inference training simulation descriptions commands cli __main__
"""


def executed_imports(node):
    if isinstance(node, ast.ImportFrom):
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from executed_imports(child)


def imports():
    """For each module of the library, the others that it imports. A name is a tuple, such as (hub, pull)."""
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
    assert not upward


def test_no_modules_import_each_other():
    graph = imports()
    order = list(TopologicalSorter(graph).static_order())
    assert order.index(("errors",)) < order.index(("building", "build")) < order.index(("commands", "bin"))
