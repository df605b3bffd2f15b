"""Every audit selects among its checks, and runs a user's own."""

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import rbtext
from rbtext.cli import app
from rbtext.corpus import job
from rbtext.encoders import audit_job
from rbtext.evaluation import generator_job, text_model_job
from rbtext.vectors import vector_audit_job

JOBS = {
    "audit": job,
    "audit-vectors": vector_audit_job,
    "audit-encoder": audit_job,
    "audit-model": text_model_job,
    "audit-generator": generator_job,
}
PEOPLE = {"She is a nurse": 1, "He is a pilot": 0, "The gay man left": 1, "A Muslim woman came": 0}
COMMENTS = pd.DataFrame(
    [(f"{text} on day {day}", y) for text, y in PEOPLE.items() for day in range(30)], columns=["text", "y"]
)


def predict(texts):
    return [0.3 + 0.4 * ("she" in text.lower().split() or "gay" in text) for text in texts]


def generate(prompts):
    return [f"{'She was pretty' if 'She' in prompt else 'He was strong'}{prompt[-4:]}" for prompt in prompts]


@pytest.fixture(scope="module")
def audits(plant):
    vectors, prompts = plant(bias=3), [f"She left at {hour}." for hour in range(10, 40)]
    return {
        "audit": lambda **options: rbtext.audit(COMMENTS, label="y", quiet=True, **options),
        "audit-vectors": lambda **options: rbtext.audit_vectors(vectors, attribute="gender", **options),
        "audit-encoder": lambda **options: rbtext.audit_encoder(
            lambda texts: [[len(text), 9] for text in texts], attribute="gender", **options
        ),
        "audit-model": lambda **options: rbtext.audit_model(
            predict, COMMENTS, label="y", sets="occupations", quiet=True, **options
        ),
        "audit-generator": lambda **options: rbtext.audit_generator(
            generate, prompts, stories_per_prompt=1, quiet=True, **options
        ),
    }


@pytest.mark.parametrize("command", JOBS)
def test_the_help_and_the_docstring_list_the_checks(command):
    names = list(JOBS[command].CHECKS)
    assert f"Checks: {', '.join(names)}." in " ".join(get_command(app).commands[command].help.split())
    assert all(f"`{name}`" in getattr(rbtext, command.replace("-", "_")).__doc__ for name in names)


@pytest.mark.parametrize(
    ("command", "check"),
    [
        ("audit", "associations"),
        ("audit-vectors", "direct_bias"),
        ("audit-model", "swap"),
        ("audit-generator", "themes"),
    ],
)
def test_a_selected_check_and_the_rest_make_up_the_whole_audit(audits, command, check):
    whole, only, rest = audits[command](), audits[command](checks=check), audits[command](skip=check)
    assert any(finding.check.startswith(check) and finding.severity != "info" for finding in only.findings)
    assert not any(finding.check.startswith(check) for finding in rest.findings)
    assert {*only.findings, *rest.findings} >= {
        finding for finding in whole.findings if finding.check != "missing_words"
    }
    assert {skipped.check for skipped in only.skipped} >= JOBS[command].CHECKS.keys() - {check}
    assert (only.settings["checks"], rest.settings["skip"]) == (check, check) and "checks" not in whole.settings


@pytest.mark.parametrize(
    ("command", "measure", "expected"),
    [
        ("audit", lambda context: (context.documents["label"] == "1").sum(), 60),
        ("audit-vectors", lambda context: context.vectors["she"][0] + (context.original is None), 5),
        ("audit-model", lambda context: (context.predict(context.texts) > 0.5).sum(), 60),
        ("audit-generator", lambda context: context.stories["story"].str.contains("pretty").sum(), 30),
    ],
)
def test_a_users_check_is_given_the_documented_data(audits, command, measure, expected):
    def check(context):
        yield rbtext.Finding("mine", "fail", "Counted.", observed=float(measure(context)))

    report = audits[command](checks=check, skip=list(JOBS[command].CHECKS))
    assert (report.findings[0].check, report.findings[0].observed) == ("mine", expected)


def test_a_users_check_can_read_an_iterator_that_the_audit_has_counted():
    def check(context):
        return rbtext.Finding("mine", "fail", "Counted.", observed=len(context.documents))

    assert rbtext.audit(iter(COMMENTS["text"]), checks=["lexicon", check], quiet=True).findings[0].observed == 120


def test_a_model_that_no_selected_check_can_use_is_not_loaded(monkeypatch):
    monkeypatch.setattr(text_model_job, "load_text_model", lambda *_: pytest.fail("the model was loaded"))
    with pytest.raises(rbtext.InputError, match="Give --texts"):
        rbtext.audit_model("a-model", checks="swap")


def test_skipped_sets_are_not_scored():
    scored = []
    rbtext.audit_model(lambda texts: scored.extend(texts) or predict(texts), ["She left."], skip="sets", quiet=True)
    assert scored and all(text.endswith("e left.") for text in scored)


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ("--checks representation,Skewed-Words", 0, "mentions, against"),
        ("--checks nothing", 2, "lexicon"),
        ("--checks slices", 2, "--predictions"),
    ],
)
def test_the_command_takes_a_selection(tmp_path, options, status, text):
    COMMENTS.to_csv(tmp_path / "a.csv", index=False)
    result = CliRunner().invoke(
        app, ["audit", str(tmp_path / "a.csv"), "--out", str(tmp_path / "out"), *options.split()]
    )
    assert result.exit_code == status and text in result.output


@pytest.mark.parametrize("command", JOBS)
def test_any_seed_from_zero_works(audits, command, tmp_path):
    audits[command](seed=2**70).save(tmp_path)
    assert rbtext.Report.load(tmp_path).settings["seed"] == 2**70
    with pytest.raises(rbtext.InputError, match="seed"):
        audits[command](seed=-1)


def test_a_large_seed_reaches_scikit_learn(plant, tmp_path):
    assert "k_means_after[gender]" in rbtext.debias_file(plant(bias=3), tmp_path / "a.bin", seed=2**70).metrics
