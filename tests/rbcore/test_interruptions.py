"""Ctrl-C, a full disk and an unwritable folder."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from rbcore.io.vector_files import write_vectors

resource = pytest.importorskip("resource")

PACKAGES = ["rbgraph", "rbtable", "rbtext", "rbvision"]
WRITERS = {
    "table audit": "rbtable audit people.csv --out out",
    "weights": "rbtable weights people.csv --columns sex --out out",
    "corpus audit": "rbtext audit people.csv --text text --out out",
    **{
        f"swap {kind}": f"rbtext swap people.{kind} out/new.{kind} --text text"
        for kind in ("csv", "csv.gz", "parquet", "xlsx")
    },
    **{f"debias {kind}": f"rbtext debias vectors.txt out/new.{kind}" for kind in ("txt", "bin")},
    "embed": "rbgraph embed karate.graphml --attribute club --method node2vec --out out",
}


def invoke(line):
    package, *words = line.split()
    return CliRunner().invoke(import_module(f"{package}.cli").app, words, catch_exceptions=False)


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    people = pd.DataFrame({"sex": ["f", "m"] * 500, "text": [f"She paid {sum_}." for sum_ in random.random(1000)]})
    people.to_csv("people.csv", index=False), people.to_csv("people.csv.gz", index=False)
    people.to_parquet("people.parquet"), people.to_excel("people.xlsx", index=False)
    words = ["she", "he", "woman", "man", "her", "his", "girl", "boy", *(f"w{number}" for number in range(200))]
    write_vectors("vectors.txt", words, random.standard_normal((len(words), 20), np.float32))
    nx.write_graphml(nx.karate_club_graph(), "karate.graphml")


@contextlib.contextmanager
def full_disk():
    """Writing past a file's first kilobyte fails, as it does where there is no room."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # openpyxl closes its file twice
@pytest.mark.parametrize("line", WRITERS.values(), ids=WRITERS)
def test_a_full_disk_leaves_the_earlier_output_as_it_was(inputs, line):
    assert invoke(line).exit_code == 0
    earlier = files(".")
    with full_disk():
        result = invoke(line)
    assert result.exit_code == 2 and "Cannot write to out" in result.stderr
    assert files(".") == earlier


def commands_with_out():
    for package in PACKAGES:
        for name, command in typer.main.get_command(import_module(f"{package}.cli").app).commands.items():
            if any(option.name == "out" for option in command.params):
                yield pytest.param(package, name, command, id=f"{package} {name}")


@pytest.mark.parametrize(("package", "name", "command"), list(commands_with_out()))
def test_an_unwritable_out_is_found_before_any_input_is_read(package, name, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    required = [option for option in command.params if option.required and option.name != "out"]
    words = [f"{option.opts[0]} 1" if option.opts[0].startswith("-") else "absent" for option in required]
    result = invoke(f"{package} {name} {' '.join(words)} --out file/out")
    assert result.exit_code == 2 and "Cannot write to file/out" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_command_that_is_stopped_while_it_writes_leaves_nothing(number, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("She gave him her book.\n" * 3_000_000)
    (output := tmp_path / "out").mkdir()
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); from rbtext.cli import app; app()"
    )
    command = [sys.executable, "-c", script, "swap", corpus, output / "new.txt"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while not any(output.iterdir()) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        said = process.communicate()[1]
    assert process.returncode == 128 + number and "Traceback" not in said
    assert not any(output.iterdir())
    with pytest.raises(ProcessLookupError):  # no process of its group is left
        os.killpg(process.pid, 0)


def test_under_nohup_a_hangup_is_ignored():
    script = (
        "import rbtable, signal; from rbtable.cli import app; "
        "rbtable.diff = lambda old, new: signal.raise_signal(signal.SIGHUP) or rbtable.Report('Finished'); app()"
    )
    result = subprocess.run(["nohup", sys.executable, "-c", script, "diff", "a", "b"], capture_output=True, text=True)
    assert result.returncode == 0 and "Finished" in result.stdout
