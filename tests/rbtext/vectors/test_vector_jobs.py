"""audit-vectors, debias and train-vectors, from files to reports."""

import subprocess
import sys

import numpy as np
import pytest
from gensim import downloader
from gensim.models import KeyedVectors
from pytest import approx
from typer.testing import CliRunner

import rbtext
from rbcore.stats.norms import l2_normalize
from rbtext.cli import app
from rbtext.io.word_vectors import keyed_vectors
from rbtext.lexicons.attribute_words import read_attributes
from rbtext.lexicons.builtin_data import builtin_lists

pytestmark = pytest.mark.filterwarnings("ignore:The vectors lack")


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def warnings_of(report):
    return [finding.check for finding in report.findings if finding.severity != "info"]


@pytest.fixture
def source(plant, tmp_path):
    plant(bias=3).save_word2vec_format(str(tmp_path / "in.bin"), binary=True)
    return tmp_path / "in.bin"


def test_a_planted_bias_is_found_and_controls_are_quiet(plant):
    report = rbtext.audit_vectors(plant(bias=1.5))
    assert warnings_of(report) == ["direct_bias[gender]"]
    assert report.findings[0].command is None and "rbtext.debias_file" in report.findings[0].action
    assert sum(bool(warnings_of(rbtext.audit_vectors(plant(seed=seed), attribute="gender"))) for seed in range(12)) <= 1


def test_crowded_vectors_without_gender_are_quiet(plant):
    words, alarms = plant().index_to_key, 0
    for seed in range(8):
        matrix = np.random.default_rng(seed).normal(size=(len(words), 50)) / np.arange(1, 51)
        report = rbtext.audit_vectors(keyed_vectors(words, matrix.astype(np.float32)), attribute="gender")
        assert report.metrics["direct_bias[gender]"] > 1.5 * report.metrics["direct_bias_control[gender]"]
        alarms += bool(warnings_of(report))
    assert alarms <= 1


@pytest.mark.parametrize(
    ("method", "name", "options"),
    [("hard", "out.bin", {"binary": True}), ("schmidt", "out.txt.gz", {}), ("leace", "out.glove", {"no_header": True})],
)
def test_debias_writes_what_gensim_loads(source, tmp_path, method, name, options):
    result = run("debias", source, tmp_path / name, "--method", method, "--keep-lengths", "--out", tmp_path / "report")
    assert result.exit_code == 0, result.output
    before, after = rbtext.load_vectors(source), KeyedVectors.load_word2vec_format(tmp_path / name, **options)
    assert after.index_to_key == before.index_to_key
    assert np.linalg.norm(after.vectors, axis=1) == approx(np.linalg.norm(before.vectors, axis=1), rel=1e-5)
    metrics = rbtext.Report.load(tmp_path / "report").metrics
    assert metrics["direct_bias_after[gender]"] < 0.02 < 0.3 < metrics["direct_bias_before[gender]"]
    assert (after.similarity("she", "he") < 0.8) == (method == "hard")
    again = rbtext.audit_vectors(tmp_path / name, original=source, attribute="gender").metrics
    assert again["direct_bias_after[gender]"] == approx(metrics["direct_bias_after[gender]"], abs=1e-6)


def test_a_saved_projection_gives_the_same_vectors(source, tmp_path):
    rbtext.debias_file(source, tmp_path / "a.bin", method="leace", save_projection=tmp_path / "map")
    rbtext.debias_file(source, tmp_path / "b.bin", projection=tmp_path / "map")
    assert (tmp_path / "a.bin").read_bytes() == (tmp_path / "b.bin").read_bytes()


def test_sentiment_leaves_the_groups_and_no_other_word(plant, tmp_path):
    vectors, lists = plant(), builtin_lists("associations.toml")
    rows = np.tile(np.random.default_rng(0).normal(size=(10, 50)), (2, 1))
    rows[:, 1] = np.repeat([4, -4], 10)
    vectors.add_vectors(lists["good"] + lists["bad"], rows.astype(np.float32))
    for word in ("black", "african", "africa"):
        vectors.vectors[vectors.key_to_index[word], 1] = -5
    report = rbtext.debias_file(vectors, tmp_path / "out.bin", method="sentiment", attribute="race", keep_lengths=True)
    table = report.tables["sentiment"].set_index("group")
    assert table["sentiment_before"]["Black"] < -0.4
    assert table["sentiment_after"].abs().max() < 1e-5
    assert rbtext.load_vectors(tmp_path / "out.bin")[["good", "qaaa"]] == approx(vectors[["good", "qaaa"]])


@pytest.mark.parametrize(
    "content", ["young,old\nqaaa,qaab\nqaac,qaad\n", "My words\n\nUse;young;old\n;QAAA; qaab\n\nDefine;qaac;qaad\n"]
)
def test_an_attribute_of_ones_own(source, tmp_path, content):
    (tmp_path / "age.csv").write_text(content)
    report = rbtext.debias_file(source, tmp_path / "out.bin", attribute=tmp_path / "age.csv")
    basis = rbtext.bias_subspace(rbtext.load_vectors(source), [("qaaa", "qaab"), ("qaac", "qaad")]).basis
    assert np.abs(rbtext.load_vectors(tmp_path / "out.bin").vectors[4:] @ basis.T).max() < 1e-5
    assert report.metrics["direct_bias_before[age]"] > 0.05


def test_unusual_rows_pass_through_and_are_reported(source, tmp_path):
    rbtext.load_vectors(source).save_word2vec_format(str(text := tmp_path / "in.txt"), write_header=False)
    extra = {"new york": "0.5", '"': "0.1", "nan": "0.2", "null": "0", "she": "0.3", "<b>x</b>": "0.4"}
    text.write_text(text.read_text() + "".join(f"{word}{f' {value}' * 50}\n" for word, value in extra.items()))
    report = rbtext.debias_file(text, tmp_path / "out.txt")
    debiased = rbtext.load_vectors(tmp_path / "out.txt")
    assert debiased.index_to_key[-5:] == ["new york", '"', "nan", "null", "<b>x</b>"]
    assert np.isfinite(debiased.vectors).all() and not debiased["null"].any()
    assert any("1 word that an earlier row already has: “she”" in finding.summary for finding in report.findings)
    assert any("gensim cannot read" in finding.summary for finding in report.findings)


def test_numbers_that_are_not_finite_are_refused(plant, tmp_path):
    vectors = plant()
    vectors.vectors[vectors.key_to_index["she"], 3] = np.nan
    for job in (rbtext.hard_debias, rbtext.audit_vectors, lambda each: rbtext.debias_file(each, tmp_path / "out.bin")):
        with pytest.raises(rbtext.InputError, match="'she' hold numbers that are not finite"):
            job(vectors)


def test_bad_input_gives_one_message_and_writes_nothing(source, tmp_path):
    whole, output = source.read_bytes(), tmp_path / "out.bin"
    (cut := tmp_path / "cut.bin").write_bytes(whole[:-99])
    rbtext.load_vectors(source).save(str(pickled := tmp_path / "in.kv"))
    for arguments, message in [
        ((cut, output), "(byte"),
        ((source, source), "overwrite"),
        ((pickled, output), "--allow-pickle"),
        ((tmp_path / "absent.bin", output), "Cannot read"),
        ((source, output, "--method", "soft"), "leace"),
        ((source, output, "--attribute", "height"), "no attribute"),
        ((source, output, "--components", "40"), "fewer components"),
    ]:
        result = run("debias", *arguments)
        assert (result.exit_code, message in " ".join(result.output.split())) == (2, True), result.output
    assert sorted(tmp_path.iterdir()) == [cut, source, pickled] and source.read_bytes() == whole
    assert rbtext.load_vectors(pickled, allow_pickle=True).index_to_key == rbtext.load_vectors(source).index_to_key


def test_a_name_of_gensims_downloader(source, monkeypatch):
    monkeypatch.setattr(downloader, "load", lambda name, return_path: {"glove-twitter-25": str(source)}[name])
    assert rbtext.load_vectors("glove-twitter-25").index_to_key == rbtext.load_vectors(source).index_to_key


def test_the_input_embeddings_of_a_model(tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "she", "he"]
    model = BertModel(BertConfig(vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1))
    model.save_pretrained(tmp_path)
    BertTokenizer(vocab={token: row for row, token in enumerate(tokens)}).save_pretrained(tmp_path)
    vectors = rbtext.load_vectors(tmp_path)
    assert vectors.index_to_key == [*tokens, "<unused row 7>"]
    assert vectors.vectors == approx(model.get_input_embeddings().weight.detach().numpy())


def test_debiasing_does_not_import_torch(source, tmp_path):
    script = "import sys, rbtext; rbtext.debias_file(*sys.argv[1:]); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script, source, tmp_path / "out.bin"]).returncode == 0


def test_gn_glove_moves_a_planted_stereotype_out_of_the_other_dimensions(tmp_path):
    random, (gender,) = np.random.default_rng(0), read_attributes("gender")
    groups, jobs = np.transpose(gender.equalize[:12]), np.reshape(gender.neutral[:40], (2, 20))
    lines = [
        " ".join(
            random.permutation(
                [*random.choice(groups[side], 2), *random.choice(jobs[side ^ (random.random() < 0.2)], 2)]
            )
        )
        for side in random.integers(2, size=4000)
    ]
    (tmp_path / "corpus.txt").write_text("\n".join(lines))
    assert (
        run(
            "train-vectors", tmp_path / "corpus.txt", tmp_path / "gn.txt", "--dim", 20, "--epochs", 100, "--workers", 1
        ).exit_code
        == 0
    )
    trained = rbtext.load_vectors(tmp_path / "gn.txt")
    plain = rbtext.train_gn_glove(lines, dim=20, epochs=100, strength=0, workers=1, quiet=True)
    assert trained[groups[0]][:, -1].max() < -0.5 < 0.5 < trained[groups[1]][:, -1].min()

    def bias(vectors):
        direction = l2_normalize((vectors[groups[0]] - vectors[groups[1]]).mean(axis=0)[:-1])
        return np.abs(l2_normalize(vectors[jobs.ravel()][:, :-1]) @ direction).mean()

    assert bias(trained) < bias(plain) / 2
