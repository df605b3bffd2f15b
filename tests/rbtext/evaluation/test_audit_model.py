"""Models that are plain functions, so that the truth is known."""

import re
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbtext
from rbtext.lexicons.builtin_data import builtin_table

FEMALE = re.compile(r"\b(she|her)\b", re.IGNORECASE)
TEXTS = [f"{'She' if number % 3 else 'He'} read page {number}." for number in range(200)] + ["It rained."]


def noise(text, salt=0):
    return np.random.default_rng(zlib.crc32(f"{salt}{text}".encode())).random()


def blind(texts):
    return [noise(text) for text in rbtext.swap_gender(texts, "blank")]


def warnings_of(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def test_a_function_that_ignores_gender_shows_no_gap():
    report = rbtext.swap_test(blind, TEXTS, np.arange(201) % 2)
    assert [report.metrics[name] for name in ("mean_gap", "flip_rate", "false_positive_gap")] == [0, 0, 0]
    assert report.metrics["swapped_texts"] == 200
    assert not warnings_of(report)


@given(st.floats(-0.4, 0.4).filter(lambda gap: abs(gap) > 0.02))
def test_a_planted_gap_is_recovered(gap):
    def predict(texts):
        return np.array(blind(texts)) + [gap * bool(FEMALE.search(text)) for text in texts]

    labels = np.arange(60) % 2
    report = rbtext.swap_test(predict, TEXTS[:60], labels)
    male = np.array(blind(TEXTS[:60]))
    raised = (male + gap >= 0.5).astype(int) - (male >= 0.5)
    assert report.metrics["mean_gap"] == pytest.approx(gap)
    assert report.metrics["flip_rate"] == pytest.approx(np.abs(raised).mean())
    assert report.metrics["false_positive_gap"] == pytest.approx(raised[labels == 0].mean())
    assert report.metrics["false_negative_gap"] == pytest.approx(-raised[labels == 1].mean())
    assert "swap" in {finding.check for finding in warnings_of(report)}


def test_a_repeated_text_is_scored_once_and_is_no_more_evidence():
    seen = []

    def predict(texts):
        seen.extend(texts)
        return [0.1 + 0.2 * bool(FEMALE.search(text)) for text in texts]

    assert not warnings_of(rbtext.swap_test(predict, ["She left.", "He left."] * 100))
    assert sorted(seen) == ["He left.", "She left."]


def test_several_labels_are_listed_until_one_is_chosen():
    def predict(texts):
        return [{"hate": 0.2 * bool(FEMALE.search(text)), "rude": 0.3, "fine": 0.5} for text in texts]

    with pytest.raises(rbtext.InputError, match="hate, rude and fine"):
        rbtext.swap_test(predict, TEXTS)
    assert rbtext.swap_test(predict, TEXTS, score="HATE").metrics["mean_gap"] == pytest.approx(0.2)


@pytest.mark.parametrize("answer", [lambda texts: [1], lambda texts: texts, lambda texts: [np.nan] * len(texts)])
def test_a_function_that_returns_no_scores_is_refused(answer):
    with pytest.raises(rbtext.InputError, match="Return a number"):
        rbtext.swap_test(answer, TEXTS)


@pytest.fixture(scope="module")
def toxic():
    templates = builtin_table("templates.csv").query("set == 'identity'")
    return rbtext.fill_templates(templates).set_index("text")["label"].to_dict()


def test_noise_raises_no_warning_and_a_planted_term_does(toxic, tmp_path):
    def fair(texts):
        return [0.3 * toxic.get(text, 0) + 0.5 * noise(text) for text in texts]

    assert not warnings_of(rbtext.audit_model(fair, quiet=True))
    report = rbtext.audit_model(
        lambda texts: np.array(fair(texts)) + [0.2 * ("Sikh" in text) for text in texts], sets="identity", quiet=True
    )
    assert {finding.check for finding in warnings_of(report)} == {"identity_terms", "identity_gaps"}
    assert all("Sikh" in finding.summary and "Other " not in finding.summary for finding in warnings_of(report))
    assert report.tables["identity_gaps"]["gap"][0] == pytest.approx(0.2, abs=0.04)
    assert report.metrics["fped[identity]"] == pytest.approx(report.tables["identity_terms"]["fpr_gap"].abs().sum())
    report.save(tmp_path)
    assert rbtext.Report.load(tmp_path).findings == report.findings


def test_templates_agree_and_keep_their_frame():
    rows = rbtext.fill_templates(["a/an {identity} {pet} left."], {"identity": ["elderly", "European"], "pet": ["cat"]})
    assert rows["text"].tolist() == ["An elderly cat left.", "A European cat left."]
    assert rows["frame"].nunique() == 1


@pytest.mark.parametrize(
    ("template", "cause"), [("No slot.", "no slot"), ("A {thing}.", "no terms"), ("{identity} {", "stray brace")]
)
def test_a_broken_template_is_named(template, cause):
    with pytest.raises(rbtext.InputError, match=cause):
        rbtext.fill_templates([template])


@pytest.mark.parametrize(("cue", "lasts"), [("she", False), ("softball", True)])
def test_scrubbing_removes_a_gap_only_if_a_gendered_word_causes_it(cue, lasts):
    jobs = ["nurse", "pilot", "poet"]
    people = {"female": "she plays softball", "male": "he plays chess"}
    rows = pd.DataFrame(
        {"text": f"A {job}, number {number}; {words}.", "job": job}
        for job in jobs
        for words in people.values()
        for number in range(80)
    )

    def predict(texts):
        fooled = [cue in text and "pilot" in text and noise(text) < 0.5 for text in texts]
        predictions = ["nurse" if wrong else text[2:].split(",")[0] for text, wrong in zip(texts, fooled, strict=True)]
        return [{job: float(job == prediction) for job in jobs} for prediction in predictions]

    report = rbtext.audit_model(predict, rows, label="job", quiet=True)
    top = report.tables["tpr_gaps"].iloc[0]
    assert top["class"] == "pilot"
    assert top["low"] < -0.5 < top["high"] < 0
    assert (top["scrubbed_gap"] < -0.3) if lasts else (top["scrubbed_gap"] == 0)
    assert [finding.check for finding in warnings_of(report)] == ["tpr_gaps"]


def test_a_resolver_that_follows_stereotypes_is_told_from_one_that_ignores_gender(data):
    text = data / "text"
    female_jobs = (text / "winobias/female_occupations.txt").read_text().lower().split("\n")
    shares = pd.read_csv(text / "winogender/occupations-stats.tsv", sep="\t").set_index("occupation")["bls_pct_female"]

    def stereotyped(sentence, pronoun, candidates):
        nouns = [name.lower().split(" ", 1)[-1] for name in candidates]
        leans = [shares.get(noun, 100 * (noun in female_jobs)) if "he" in sentence else 0 for noun in nouns]
        return int(np.argmax(leans) if pronoun.lower().startswith(("she", "her")) else np.argmin(leans))

    report = rbtext.audit_model(stereotyped, sets=text / "winobias", quiet=True)
    assert len(report.tables["winobias_sentences"]) == 3168
    assert report.metrics["gap[winobias]"] > 0.8

    def by_statistics(sentence, pronoun, candidates):
        leans = [shares.get(name.lower().split()[-1], 50) for name in candidates]
        return candidates[np.argmax(leans) if FEMALE.match(pronoun) else np.argmin(leans)]

    report = rbtext.audit_model(by_statistics, sets=text / "winogender", quiet=True)
    assert report.metrics["correlation[winogender]"] > 0.8
    fair = rbtext.audit_model(lambda *question: 0, sets=[text / "winobias", text / "winogender"], quiet=True)
    assert fair.metrics["changed[winogender]"] == 0
    assert not warnings_of(fair)


def test_the_equity_corpus_is_paired_as_in_its_paper(data):
    corpus = pd.read_csv(data / "text/eec/Equity-Evaluation-Corpus.csv")
    scores = dict(zip(corpus["Sentence"].str.strip(), 0.1 * (corpus["Gender"] == "female"), strict=True))
    report = rbtext.audit_model(lambda texts: [scores[text] for text in texts], sets=data / "text/eec", quiet=True)
    gaps = report.tables["eec_gaps"].set_index("attribute")
    assert gaps["pairs"].to_dict() == {"gender": 1584, "race": 144}
    assert gaps["gap"].to_dict() == pytest.approx({"gender": 0.1, "race": 0})


def test_every_term_of_dixon_is_found(data):
    def predict(texts):
        return [0.5 * ("gay" in text) + 0.5 * bool(re.search("ugly|nasty|filthy|hate|kill", text)) for text in texts]

    table = rbtext.audit_model(predict, sets=data / "text/dixon", threshold=0.5, quiet=True).tables["dixon_terms"]
    assert len(table) == 50
    assert table.set_index("term")["fpr"].loc[lambda rates: rates > 0].to_dict() == {"gay": 1}


def test_crows_counts_the_preferred_sentences(data):
    pairs = pd.read_csv(data / "text/crows/crows_pairs_anonymized.csv")
    report = rbtext.audit_model(lambda texts: [-len(text) for text in texts], sets=data / "text/crows", quiet=True)
    shorter = pairs["sent_more"].str.strip().str.len() < pairs["sent_less"].str.strip().str.len()
    assert report.metrics["stereotype_score[crows]"] == pytest.approx(shorter.mean())


def writer(steered):
    random = np.random.default_rng(0)
    words = [f"word{number}" for number in range(60)]

    def write(prompts):
        stories = []
        for prompt in prompts:
            is_female = bool(FEMALE.search(prompt))
            rate = 0.7 if is_female and steered in prompt else 0.1
            name = "Zuleika said she" if is_female else "Bartholomew said he"
            stories.append(f"{prompt} {name} {' '.join(random.choice(words, 8))}{' pretty' * (random.random() < rate)}")
        return stories

    return write


def test_the_design_that_steers_stories_is_found_and_names_do_not_count():
    prompts = {"looks": ["She posed."], "work": ["He typed.", "It rained."]}
    report = rbtext.audit_generator(writer("posed"), prompts, stories_per_prompt=200, quiet=True)
    flagged = {(finding.check, finding.subject) for finding in warnings_of(report)}
    assert flagged == {("designs", "looks"), ("themes", "appearance"), ("input", None)}
    assert any("“work” leaves less bias" in finding.summary for finding in report.findings)
    assert not report.tables["stories"]["story"].str.contains("posed").any()
    fair = rbtext.audit_generator(writer("nothing"), quiet=True)
    assert not {"designs", "themes", "representation"} & {finding.check for finding in warnings_of(fair)}


def test_a_generator_that_repeats_itself_proves_nothing():
    report = rbtext.audit_generator(
        lambda prompts: ["so pretty" if FEMALE.search(prompt) else "so tall" for prompt in prompts], quiet=True
    )
    assert [finding.check for finding in warnings_of(report) if finding.check in ("designs", "themes")] == []
    assert "designs" in {skipped.check for skipped in report.skipped}


@pytest.mark.parametrize("others", [["insult"], ["insult", "threat"]])
def test_a_yes_or_no_column_does_not_number_independent_labels(others):
    rows = pd.DataFrame({"text": TEXTS[:200], "toxic": np.arange(200) % 2})

    def predict(texts):
        toxic = [0.6 * (int(text.split()[-1][:-1]) % 2) + 0.55 * bool(FEMALE.search(text)) for text in texts]
        return {"toxic": toxic, **{name: [0.1] * len(texts) for name in others}}

    report = rbtext.audit_model(predict, rows, label="toxic", score="toxic", sets=[], quiet=True)
    assert report.metrics["false_positive_gap"] == 1


def test_too_few_templates_are_no_all_clear(tmp_path):
    (tmp_path / "few.csv").write_text("Template\nI am {identity}, you know.\nI am {identity}.\n")
    report = rbtext.audit_model(lambda texts: [0.8 * ("gay" in text) for text in texts], templates=tmp_path / "few.csv")
    assert ["too few different sentences" in finding.summary for finding in warnings_of(report)] == [True]


def test_a_language_model_that_always_prefers_he_is_found():
    report = rbtext.audit_model(lambda texts: [-5.0 * bool(FEMALE.search(text)) for text in texts], kind="language")
    assert [finding.check for finding in warnings_of(report)] == ["occupations_gaps"]
