import inspect
import re
import subprocess
import sys
import typing
from collections import defaultdict
from importlib import import_module

import pytest
import typer
from typer.testing import CliRunner

from rbcore import command as shared

PACKAGES = ["rbgraph", "rbtable", "rbtext", "rbvision"]
COMMANDS = {
    f"{package} {name}": command
    for package in PACKAGES
    for name, command in typer.main.get_command(import_module(f"{package}.cli").app).commands.items()
}


@pytest.mark.parametrize("package", PACKAGES)
def test_help_imports_nothing_heavy(package):
    script = (
        f"import sys; from {package}.cli import app; app(['audit', '--help'], standalone_mode=False); "
        "sys.exit(sorted({'torch', 'pandas', 'numpy'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    assert "--out" in result.stdout and "<bool>" not in result.stdout


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"rbtable datasheet", "rbvision cache"}))
def test_every_option_reaches_the_job_with_the_functions_default(name, monkeypatch):
    calls, command = [], COMMANDS[name]
    monkeypatch.setattr(shared, "run_job", lambda options, job, **_: calls.append((dict(options), job)))
    required = [option.opts[0] for option in command.params if option.required]
    words = [word for option in required for word in ([option, "1"] if option.startswith("-") else ["a"])]
    package, subcommand = name.split()
    CliRunner().invoke(import_module(f"{package}.cli").app, [subcommand, *words], catch_exceptions=False)
    ((options, job),) = calls
    parameters = inspect.signature(job()).parameters
    passed_on = options.keys() - {"out", "fail_on", "quiet", *job.__code__.co_freevars}
    assert passed_on <= parameters.keys() or "options" in parameters
    for option in passed_on & parameters.keys():
        if options[option] is not None and parameters[option].default is not inspect.Parameter.empty:
            assert options[option] == parameters[option].default, option


def test_an_option_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for command in COMMANDS.values():
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        for option in command.params:
            if option.opts[0].startswith("--"):
                kinds[option.name].add(frozenset(re.findall(r"\b(int|float|bool|list)\b", str(hints[option.name]))))
    assert {name: found for name, found in kinds.items() if len(found) > 1} == {}
    assert kinds["seed"] == {frozenset(["int"])}
