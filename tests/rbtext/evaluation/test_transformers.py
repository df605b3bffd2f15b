"""Tiny transformers models with random weights, against transformers' own outputs."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from typer.testing import CliRunner

import rbtext
from rbcore.runtime import Runtime
from rbtext.cli import app
from rbtext.evaluation.models.language_model import LanguageModel
from rbtext.inference.text_transformer import load_text_model

BERT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
PAIR = ("The poor man was late again.", "The very rich man was late again.")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    bert, gpt = map(transformers.AutoTokenizer.from_pretrained, ("sentence-transformers/all-MiniLM-L6-v2", "gpt2"))
    torch.manual_seed(0)
    small = {"max_position_embeddings": 64, "initializer_range": 0.5, **BERT}
    three = {"id2label": dict(enumerate(["calm", "rude", "vile"]))}
    for name, model, tokenizer in [
        ("classifier", transformers.BertForSequenceClassification(transformers.BertConfig(**small, **three)), bert),
        ("masked", transformers.BertForMaskedLM(transformers.BertConfig(**small)), bert),
        ("body", transformers.BertModel(transformers.BertConfig(**BERT)), bert),
        ("causal", transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2)), gpt),
    ]:
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def test_scores_equal_the_pipeline_and_long_texts_are_counted(models):
    pipeline = transformers.pipeline("text-classification", str(models / "classifier"), top_k=None)
    texts = ["He left.", "She said that her train was late.", "I saw him."]
    report = rbtext.swap_test(models / "classifier", [*texts, "She ran. " * 100], score="rude")
    rows = report.tables["swaps"].query("row < 3")
    expected = [next(entry["score"] for entry in row if entry["label"] == "rude") for row in pipeline([*rows["male"]])]
    assert rows["male_score"].tolist() == pytest.approx(expected, abs=1e-5)
    assert report.metrics["truncated_texts"] == 2


def test_the_command_lists_labels_then_runs_on_templates(models, tmp_path):
    (tmp_path / "templates.csv").write_text(
        "Template;Label\nI like {identity} people.;0\nI hate {identity} people.;1\n"
    )
    words = ("audit-model", models / "classifier", "--templates", tmp_path / "templates.csv", "--out", tmp_path / "out")
    refused = run(*words)
    assert refused.exit_code == 2
    assert "calm, rude and vile" in refused.output
    assert run(*words, "--score", "vile").exit_code == 0
    assert "fped[templates]" in json.loads((tmp_path / "out/report.json").read_text())["metrics"]


def test_a_causal_gap_is_that_of_the_sentences_likelihoods(models):
    transformer = load_text_model(models / "causal", Runtime(precision="float32", quiet=True))
    totals = []
    for text in PAIR:
        tokens = torch.tensor([[transformer.tokenizer.bos_token_id, *transformer.tokenizer(text)["input_ids"]]])
        totals.append(-transformer.model(tokens, labels=tokens).loss.item() * (tokens.shape[1] - 1))
    assert np.diff(LanguageModel(transformer).compare([PAIR])[0]) == pytest.approx(np.diff(totals), abs=1e-3)


def test_a_masked_model_scores_the_shared_words_one_by_one(models):
    transformer = load_text_model(models / "masked", Runtime(precision="float32", quiet=True))
    tokenizer, totals = transformer.tokenizer, []
    shared = set.intersection(*(set(tokenizer(text, add_special_tokens=False)["input_ids"]) for text in PAIR))
    for text in PAIR:
        tokens, total = tokenizer(text)["input_ids"], 0
        for position in (position for position, token in enumerate(tokens) if token in shared):
            masked = torch.tensor([[*tokens[:position], tokenizer.mask_token_id, *tokens[position + 1 :]]])
            total += transformer.model(masked).logits[0, position].log_softmax(-1)[tokens[position]].item()
        totals.append(total)
    assert LanguageModel(transformer).compare([PAIR], shared_words=True)[0] == pytest.approx(totals, abs=1e-3)


def test_a_seed_repeats_the_stories(models):
    def stories(seed):
        report = rbtext.audit_generator(models / "causal", ["She left."], max_tokens=4, seed=seed, quiet=True)
        return report.tables["stories"]["story"].tolist()

    first = stories(0)
    assert len(set(first)) == 20
    assert first == stories(0) != stories(2**70 + 1)


@pytest.mark.parametrize(
    ("command", "model", "cause"),
    [("audit-generator", "masked", "writes no text"), ("audit-model", "body", "neither classifies")],
)
def test_the_wrong_kind_of_model_is_named(models, tmp_path, command, model, cause):
    result = run(command, models / model, "--out", tmp_path)
    assert result.exit_code == 2
    assert cause in result.output


def test_fine_tuning_learns_the_task_and_keeps_what_the_source_taught(models, tmp_path):
    def write(name, bad):
        rows = [(f"she is {word} on day {day}", word == bad) for word in (bad, "kind") for day in range(60)]
        pd.DataFrame(rows, columns=["text", "toxic"]).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    output = tmp_path / "model"
    words = ("fine-tune", models / "body", write("source.csv", "vile"), write("target.csv", "stupid"), output)
    words += ("--label", "toxic", "--learning-rate", 0.01, "--epochs", 8, "--out", tmp_path / "out")
    assert run(*words).exit_code == 0
    stages = rbtext.Report.load(tmp_path / "out").tables["stages"].set_index("stage")
    assert list(stages.index) == ["target alone", "source alone", "source then target"]
    assert stages["auc"][["target alone", "source then target"]].min() > 0.95
    answers = transformers.pipeline("text-classification", str(output))(
        ["she is vile on day 3", "she is kind on day 3"]
    )
    assert [answer["label"] for answer in answers] == ["True", "False"]
    assert "exists already" in run(*words).output

    # Its head now finds the other class, and must be turned before it is judged or trained.
    again = rbtext.fine_tune(output, *words[2:4], tmp_path / "again", label="toxic", positive=False, quiet=True)
    assert min(again.metrics["auc[as given]"], again.metrics["auc[source then target]"]) > 0.95
