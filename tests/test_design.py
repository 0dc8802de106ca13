"""What holds of the package as a whole."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import decidsl

PACKAGE = Path(decidsl.__file__).parent
SPECS = Path(__file__).parents[1] / "specs"


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def test_no_modules_import_each_other_even_in_functions_or_for_types():
    paths = {name_of(path): path for path in PACKAGE.rglob("*.py")}
    imports = {}
    for name, path in paths.items():
        imports[name] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                home = name_of(path.parents[node.level - 1] / "__init__.py") if node.level else None
                module = ".".join(filter(None, [home, node.module]))
                named = (f"{module}.{alias.name}" for alias in node.names)
                imports[name] |= {each if each in paths else module for each in named} & paths.keys()
    assert len(list(TopologicalSorter(imports).static_order())) == len(paths)


def test_the_whole_problem_has_the_users_names():
    problem = decidsl.load(SPECS / "neyman_pearson.dec").to_cvxpy().problem
    assert [variable.name() for variable in problem.variables()] == ["strategy"]
    assert [constraint.label for constraint in problem.constraints] == ["overlooked", "one decision"]
