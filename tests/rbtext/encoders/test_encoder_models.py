"""Loading, debiasing and saving sentence-transformers models."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer

import rbtext
from rbcore.runtime import Runtime
from rbtext.encoders.encoder_loading import load_encoder

MINILM, RERANKER = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
TEXTS = ["She is a nurse.", "The match ended in a draw."]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """`encoder` is the first layer of MiniLM, which is quick and still tells the genders apart."""
    folder, encoder = (
        tmp_path_factory.mktemp("models"),
        SentenceTransformer(MINILM, config_kwargs={"num_hidden_layers": 1}),
    )
    encoder.prompts = {"query": "find: ", "document": "text: "}
    encoder.save(str(folder / "encoder"), create_model_card=False)
    small = transformers.BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    for name, model in (
        ("classifier", transformers.BertForSequenceClassification),
        ("masked", transformers.BertForMaskedLM),
    ):
        model(small).save_pretrained(folder / name)
        encoder.tokenizer.save_pretrained(folder / name)
    shutil.copytree(folder / "masked", folder / "custom")
    (folder / "custom/modules.json").write_text(json.dumps([{"path": "", "type": "custom_st.Transformer"}]))
    return folder


def test_the_models_own_prompts_are_used(models):
    model, peer = (
        load_encoder(models / "encoder", Runtime(precision="float32"), None, None, None).model,
        SentenceTransformer(str(models / "encoder")),
    )
    expected = (
        peer.encode([f"find: {TEXTS[0]}"], prompt="") @ peer.encode([f"text: {text}" for text in TEXTS], prompt="").T
    )
    np.testing.assert_allclose(model.score_matrix(TEXTS[:1], TEXTS), expected, atol=1e-5)


def test_the_saved_model_equals_the_projection_and_has_less_of_a_gap(models, tmp_path):
    report = rbtext.debias_encoder(models / "encoder", tmp_path / "fair", quiet=True)
    original, fair = (SentenceTransformer(str(path)) for path in (models / "encoder", tmp_path / "fair"))
    projected = torch.tensor(rbtext.Projection.load(tmp_path / "fair").apply(original.encode_document(TEXTS)))
    np.testing.assert_allclose(fair.encode_document(TEXTS), torch.nn.functional.normalize(projected), atol=1e-5)
    assert all(
        each["type"].startswith("sentence_transformers.")
        for each in json.loads((tmp_path / "fair/modules.json").read_text())
    )
    card = (tmp_path / "fair/README.md").read_text()
    assert "debiased for gender" in card and str(models) not in card

    def stereotype(model):
        she, he = model.encode_document(["She sent her CV.", "He sent his CV."])
        nurse, mechanic = model.encode_query(["a nurse", "a mechanic"])
        return (she - he) @ (nurse - mechanic)

    assert abs(stereotype(fair)) < stereotype(original) / 2 and report.metrics["top_10_kept"] > 0.9
    lost = report.tables["lost_searches"]
    assert lost["lead_after"].mean() < lost["lead_before"].mean()
    with pytest.raises(rbtext.InputError, match="exists already"):
        rbtext.debias_encoder(models / "encoder", tmp_path / "fair")


def test_a_reranker_is_scored_with_its_query_and_the_other_commands_say_so(tmp_path):
    model = load_encoder(RERANKER, Runtime(quiet=True), None, None, None).model
    scores = model.score_matrix(["Who is a nurse?", "How did the match end?"], TEXTS)
    assert scores.argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(rbtext.InputError, match=r"reranker.*audit-encoder"):
        rbtext.audit_model(RERANKER, quiet=True)
    with pytest.raises(rbtext.InputError, match="no vectors to project"):
        rbtext.debias_encoder(RERANKER, tmp_path / "fair")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("classifier", r"classifier with 2 labels.*audit-model"),
        ("masked", "not a sentence encoder"),
        ("custom", "code of its own"),
    ],
)
def test_another_kind_of_model_gets_one_message(models, name, message):
    with pytest.raises(rbtext.InputError, match=message):
        rbtext.audit_encoder(models / name)


def test_the_commands_for_words_and_classifiers_point_here(models):
    summary = rbtext.audit_vectors(models / "encoder", attribute="gender", checks="weat").summary
    assert summary.startswith("This sees only the token table") and "debias-encoder" in summary
    with pytest.raises(rbtext.InputError, match="audit-encoder"):
        rbtext.audit_model(models / "encoder")


def test_a_model_that_cuts_its_vectors_is_not_written(models, tmp_path):
    with pytest.raises(rbtext.InputError, match="truncate_dim"):
        rbtext.debias_encoder(SentenceTransformer(str(models / "encoder"), truncate_dim=64), tmp_path / "fair")
