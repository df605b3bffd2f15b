"""Each command that a report on vectors or models suggests is pasted and run."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers
from typer.testing import CliRunner

import rbtext
from rbtext.cli import app
from rbtext.evaluation.paired_tests import MeanDifference
from rbtext.evaluation.tuning_metrics import Bootstrapped
from rbtext.lexicons.attribute_words import read_attributes
from rbtext.vectors.train_vectors_job import train_file

(GENDER,) = read_attributes("gender")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    program, *words = shlex.split(command)
    result = CliRunner().invoke(app, words)
    assert (program, result.exit_code) == ("rbtext", 0), result.output
    return result.output


def paste_all(report):
    """Run the report's commands, which must replace nothing."""
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    commands = sorted({finding.command for finding in report.findings if finding.command})
    for command in commands:
        run(command)
    assert {path: path.read_bytes() for path in before} == before
    return commands


def write_comments(name, **options):
    people = ["She is a café owner", "He is a café owner", "A gay man", "A tall man"]
    rows = [(f"{who} on day {day}", "other", "hate" if day % 3 else "fine") for who in people for day in range(30)]
    pd.DataFrame(rows, columns=["my words", "text", "class"]).to_csv(name, index=False, **options)


def test_the_audit_of_vectors(plant):
    plant(bias=3).save("-my vectors.kv")
    pd.DataFrame(GENDER.defining_sets, columns=["féminin", "masculin"]).to_csv(
        "a, b.csv", index=False, encoding="cp850"
    )
    Path("debiased-a, b.bin").write_text("mine")
    options = "--attribute 'a, b.csv' --components 2 --allow-pickle --encoding cp850 --seed 3"
    run(f"rbtext audit-vectors './-my vectors.kv' {options} --out audit")
    (command,) = paste_all(rbtext.Report.load("audit"))
    assert options in command
    assert set(rbtext.Report.load("debiased-a, b").tables["leanings"]["group"]) == {"féminin", "masculin"}


def test_several_biased_attributes_get_one_command(plant):
    plant(bias=3).save_word2vec_format("vectors.bin", binary=True)
    pd.DataFrame(GENDER.defining_sets, columns=["her", "him"]).to_csv("sex.csv", index=False)
    (command,) = paste_all(rbtext.audit_vectors("vectors.bin", attribute=["gender", "race", "sex.csv"]))
    assert "--attribute gender --attribute sex.csv --out" in command


def test_what_debiasing_leaves_leads_to_a_stronger_method_and_then_stops(news):
    news.save_word2vec_format("news.bin", binary=True)
    (command,) = paste_all(rbtext.debias_file("news.bin", "fair.bin", method="leace", keep_lengths=True))
    assert "news.bin" in command and "--method transport --keep-lengths" in command
    assert not paste_all(rbtext.Report.load("debiased-gender-transport"))


@pytest.mark.parametrize(("pairs", "commands"), [(10, 1), (1, 0)])
def test_training_vectors_suggests_an_audit_only_if_it_can_run(pairs, commands):
    words, random = [*np.ravel(GENDER.defining_sets[:pairs]), "café", "tea"], np.random.default_rng(0)
    Path("corpus.txt").write_text("\n".join(" ".join(random.permutation(words)) for _ in range(9)), "utf-16")
    report = train_file("corpus.txt", "my vectors.txt", dim=4, epochs=1, encoding="utf-16", quiet=True)
    assert len(paste_all(report)) == commands


@pytest.mark.parametrize("name", ["my comments.csv", "comments.csv.gz", "folder"])
def test_the_audit_of_a_model(name):
    def predict(texts):
        return [0.3 + 0.3 * ("she" in text.lower().split() or "gay" in text) for text in texts]

    Path("folder").mkdir()
    write_comments("folder/part.csv" if name == "folder" else name, encoding="cp850", sep="|")
    options = {"text": "my words", "label": "class", "positive": "hate", "encoding": "cp850", "names": True, "sep": "|"}
    commands = paste_all(rbtext.audit_model(predict, name, sets="identity", quiet=True, **options))
    assert [command.split()[1] for command in commands] == ["balance", "swap"][name == "folder" :]
    assert all("--text 'my words' --encoding cp850 --sep '|'" in command for command in commands)
    assert "--names" in commands[-1] and ("--positive hate" in commands[0] or name == "folder")


def test_without_a_path_the_advice_is_in_words():
    report = rbtext.swap_test(lambda texts: [float("She" in text) for text in texts], [f"He is {n}" for n in range(40)])
    assert not paste_all(report) and "rbtext swap" in report.findings[0].action


def test_fine_tuning(monkeypatch):
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    transformers.BertModel(transformers.BertConfig(vocab_size=7, **sizes)).save_pretrained("body")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "she", "he"]
    transformers.BertTokenizer(vocab={token: row for row, token in enumerate(tokens)}).save_pretrained("body")
    write_comments("my comments.csv", encoding="cp850")
    Path("audit").write_text("mine")
    monkeypatch.setattr(Bootstrapped, "minus", lambda *_: MeanDifference(-0.5, 0.01, 100))  # the source made it worse
    options = {"text": "my words", "source_text": "my words", "label": "class", "encoding": "cp850", "device": "cpu"}
    report = rbtext.fine_tune("body", "my comments.csv", "my comments.csv", "my model", epochs=1, quiet=True, **options)
    audit, balance = paste_all(report)
    assert audit == "rbtext audit-model 'my model' --device cpu --out audit-2"
    assert balance.endswith("--label class --positive fine --text 'my words' --encoding cp850")
