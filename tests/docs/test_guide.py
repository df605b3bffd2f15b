"""The guide has an entry for each check that the source can put into a finding, and for no other."""

import ast
import re
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from rbcore.report.guide import GUIDE_PAGES

ROOT = Path(__file__).parents[2]
VERDICTS = ["worse", "better"]
# What only a run decides: by a module's name, an expression in it and the values that it can have.
RUN_TIME_VALUES = {
    "coreference_check": {"name": ["winobias", "winogender"]},
    "corpus_findings": {"top.verdict": VERDICTS},
    "crows_pairs_check": {"name": ["crows"]},
    "diff_findings": {"verdict": VERDICTS},
    "direct_bias_check": {"name": [""]},
    "template_scores": {"sentences.name": ["identity", "emotion", "occupations", "dixon", "eec", "templates"]},
    "term_errors": {"name": ["texts", "identity", "dixon", "templates"]},
}
# Modules that a package imports, but whose findings none of its reports holds.
NEVER_REPORTED = {"rbtable": {"rbtable.reports.finding_changes"}, "rbtext": {"rbtable.coverage.plan_findings"}}


@cache
def trees():
    paths = ROOT.glob("rb*/**/*.py")
    return {".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text()) for path in paths}


@cache
def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def modules_of(package):
    """The package's modules, and those that they import, directly or not."""
    found, waiting = set(), [name for name in trees() if name.startswith(package)]
    while waiting:
        if (name := waiting.pop()) in trees() and name not in found:
            found.add(name)
            for node in nodes(trees()[name], ast.ImportFrom):
                waiting += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return found


def arguments(modules, function, position, keyword, is_method=False):
    """Yield the module and the expression of one argument, in every call of a function."""
    for module in modules:
        for call in nodes(trees()[module], ast.Call):
            if getattr(call.func, "attr" if is_method else "id", None) == function:
                given = [one.value for one in call.keywords if one.arg == keyword] or call.args[position : position + 1]
                yield from ((module, expression) for expression in given)


def assigned(scope, name):
    for statement in scope:
        for target in statement.targets if isinstance(statement, ast.Assign) else ():
            pairs = [(target, statement.value)]
            if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
                pairs = zip(target.elts, statement.value.elts, strict=True)
            yield from (value for one, value in pairs if ast.unparse(one) == name)


def sources(package, module, node):
    """The expressions that give a name its value: its assignments, or the arguments for it."""
    tree, name = trees()[module], node.id
    for function in (one for one in nodes(tree, ast.FunctionDef) if one.lineno <= node.lineno <= one.end_lineno):
        if name in (parameters := [one.arg for one in function.args.args if one.arg != "self"]):
            is_method = function.args.args[0].arg == "self"
            callers = [module] if function.name.startswith("_") else modules_of(package)
            return list(arguments(callers, function.name, parameters.index(name), name, is_method))
        if local := list(assigned(ast.walk(function), name)):
            return [(module, value) for value in local]
    imports = (one.module for one in nodes(tree, ast.ImportFrom) if name in [alias.name for alias in one.names])
    home = next(imports, module)
    return [(home, value) for value in assigned(trees()[home].body, name)]


def values(package, module, node):
    """Every text that an expression can stand for."""
    text = ast.unparse(node)
    if known := RUN_TIME_VALUES.get(module.rpartition(".")[2], {}).get(text):
        return known
    if text.endswith("dataset.prefix"):
        return ["", "image_"] if package == "rbvision" else [""]
    if isinstance(node, ast.Constant):
        return [node.value]
    if isinstance(node, ast.FormattedValue):
        return values(package, module, node.value)
    if isinstance(node, ast.JoinedStr):
        return list(map("".join, product(*(values(package, module, part) for part in node.values))))
    found = sources(package, module, node) if isinstance(node, ast.Name) else []
    assert found, f"Which checks can {text} name, at line {node.lineno} of {module}? Add them to RUN_TIME_VALUES."
    return [value for source in found for value in values(package, *source)]


def entries(package):
    page = ROOT / f"docs/findings/{GUIDE_PAGES[package][0]}.md"
    return sorted(re.findall(r"^### `(.+)`$", page.read_text(), re.MULTILINE))


@pytest.mark.parametrize("package", GUIDE_PAGES)
def test_the_guide_has_one_entry_for_each_check(package):
    named = arguments(modules_of(package) - NEVER_REPORTED.get(package, set()), "Finding", 0, "check")
    checks = {check.removesuffix("[]") for source in named for check in values(package, *source)}
    assert entries(package) == sorted(checks)
