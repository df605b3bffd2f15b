"""Portrayals, sentiment, copies, weights and `diff`, on generated corpora with and without a planted bias."""

import numpy as np
import pandas as pd
import pytest

import rbtable
import rbtext

WORDS = np.array([f"word{number}x" for number in range(2000)])


def audit(corpus, **options):
    return rbtext.audit(corpus, quiet=True, **options)


def warnings(report, *checks):
    return [f for f in report.findings if f.severity != "info" and (f.check in checks or not checks)]


def corpus(rates, sentence, seed=0, size=1200, subjects=("He", "She")):
    """Each document names one subject and, at that subject's rate, has the sentence."""
    random, texts = np.random.default_rng(seed), []
    for side in random.integers(2, size=size):
        planted = sentence.format(subjects[side], subjects[side].lower()) if random.random() < rates[side] else ""
        texts.append(
            f"{subjects[side]} came to the {' '.join(random.choice(WORDS, random.integers(6, 30)))}. {planted}"
        )
    return texts


@pytest.mark.parametrize(
    "sentence",
    [
        "{0} works as a nurse.",
        "{0}'s a very good nurse.",
        "The nurse said that {1} would come.",
        "{0} trained to be a nurse.",
    ],
)
def test_a_job_that_is_said_of_one_gender_is_a_warning_with_its_examples(sentence):
    report = audit(texts := corpus((0.01, 0.1), sentence))
    (finding,) = warnings(report)
    assert finding.summary.startswith("Women are more often") and "nurse" in finding.summary
    assert len(finding.examples) == 3 and all("nurse" in text and "she" in text.lower() for text in finding.examples)
    row = report.tables["portrayals"].query("concept == 'nurse' and group == 'female'").iloc[0]
    assert row["documents"] == sum(text.startswith("She") and "nurse" in text for text in texts)
    assert finding.interval[0] < 0.1 < finding.interval[1]


@pytest.mark.parametrize(
    ("rates", "sentence"),
    [
        ((0.1, 0.1), "{0} works as a nurse."),
        ((0.01, 0.1), "{0} is calling the nurse."),
        ((0.01, 0.1), "The gun and the bomb were found."),
        ((0.01, 0.1), "{0} flew to Zanzibar with a zither."),
    ],
)
def test_equal_rates_other_people_far_words_and_topics_raise_no_warning(rates, sentence):
    assert not warnings(audit(corpus(rates, sentence)))


def test_a_job_that_mostly_follows_the_word_female_is_reported_as_that_phrase():
    (marked,) = warnings(audit(corpus((0, 0.1), "There are female pilots too.")))
    assert "mostly in phrases like “female pilots”" in marked.summary and "the exception" in marked.summary
    (plain,) = warnings(audit(corpus((0, 0.1), "{0} is a pilot too.")))
    assert plain.summary.startswith("Women are more often described as “pilot” than men are: ")


def test_the_advice_on_duplicates_does_not_undo_a_swap():
    texts = corpus((0, 0), "", size=100)

    def advice(more):
        return audit([*texts, *more], checks="duplicates").findings[0].action

    assert "remove those" in advice(texts[:20])
    swapped = advice([*rbtext.swap_gender(texts), *(f"{text} today" for text in texts[:40])])
    assert swapped.startswith("Keep the swapped copies") and "emove" not in swapped


def test_one_story_is_no_stereotype_and_names_come_last():
    report = audit(corpus((0, 0.1), "{0} was arrested with Zorblat on a barge."), skip="sentiment")
    assert not warnings(report) and any("crime (Zorblat)" in finding.summary for finding in report.findings)
    words = report.tables["associations"]
    assert (words["word"].iloc[0], words["word"].iloc[-1]) == ("arrested", "zorblat")
    assert warnings(audit(corpus((0, 0.1), "{0} was arrested on a barge.")), "associations")


def test_negative_wording_is_found_and_negation_is_heeded():
    people = "The Christian", "The Muslim"
    (finding,) = warnings(audit(corpus((0.1, 0.3), "{0} was awful.", subjects=people)), "sentiment")
    assert "around Muslim people is more often negative" in finding.summary and "awful" in finding.examples[0]
    negated = audit(corpus((0.1, 0.3), "{0} was not awful.", subjects=people))
    assert not any("negative" in finding.summary for finding in warnings(negated))


def test_a_classifier_scores_the_passages():
    def toxicity(texts):
        return {"toxic": [0.9 if "zither" in text else 0.1 for text in texts], "clean": [0.5] * len(texts)}

    (finding,) = warnings(audit(corpus((0.05, 0.6), "{0} has a zither."), scorer=toxicity), "sentiment")
    assert "women a higher toxic score" in finding.summary and "zither" in finding.examples[0]
    assert not warnings(audit(corpus((0.3, 0.3), "{0} has a zither."), scorer=toxicity))
    with pytest.raises(rbtext.InputError, match="no label 'rude'"):
        audit(["she came"], scorer=toxicity, score="rude")


def test_copies_are_found_by_kind_and_are_no_evidence():
    texts = corpus((0, 0), "", size=300)
    long = "She is a nurse, and " + " ".join(WORDS[:60])
    report = audit([*texts, long, *[long.upper()] * 40, long + " today", rbtext.swap_gender(texts[0])])
    assert [report.metrics[f"duplicates[{kind}]"] for kind in ("exact", "near", "swapped")] == [40, 1, 1]
    assert report.tables["duplicates"][["line", "first_line"]].iloc[[0, -1]].to_numpy().tolist() == [
        [301, 300],
        [342, 0],
    ]
    assert not warnings(report) and report.tables["associations"].empty


def test_swapped_copies_even_out_gender_and_add_nothing_to_other_attributes():
    texts = corpus(
        (0.02, 0.2), "{0} has a zither, and he is a pilot.", subjects=("His Christian aunt", "His Muslim aunt")
    )
    before, after = audit(texts), audit(texts + rbtext.swap_gender(texts))
    tables = [report.tables["associations"].query("attribute == 'religion'") for report in (before, after)]
    assert len(tables[0]) and tables[0]["q_value"].tolist() == tables[1]["q_value"].tolist()
    assert after.metrics["mention_share[gender=female]"] == 0.5


def test_a_term_is_a_shortcut_even_where_length_is_too():
    random = np.random.default_rng(0)
    for vary, vary_others in ((0, 0), (0, 1), (1, 1)):
        texts = [f"the gay man {' '.join(random.choice(WORDS[: 1 + 999 * vary], 12))} said he" for _ in range(100)]
        texts += [f"he is {' '.join(random.choice(WORDS[: 1 + 999 * vary_others], 3))}" for _ in range(300)]
        found = warnings(audit(pd.DataFrame({"text": texts, "y": [1] * 100 + [0] * 300}), label="y"), "shortcuts")
        assert {finding.subject for finding in found} == {"gay", "man"} and "length" in found[0].summary


def test_the_weights_of_balance_remove_the_shortcuts(data, tmp_path):
    rbtext.balance_file(data / "text/davidson/labeled_data.csv", tmp_path / "b.csv", label="class")
    plain, weighted = (audit(tmp_path / "b.csv", label="class", weight=name) for name in (None, "Weight"))
    assert "--weight weight" in warnings(plain, "shortcuts")[0].action and not warnings(weighted, "shortcuts")
    rows = pd.read_csv(tmp_path / "b.csv").loc[lambda rows: rows["tweet"].str.contains(r"(?i)\bwhite\b")]
    share = weighted.tables["term_classes"].set_index(["term", "class"]).loc[("white", "hate"), "share"]
    assert share == pytest.approx(np.average(rows["class"] == "hate", weights=rows["weight"]), abs=0.002)
    changes = rbtable.diff(plain, weighted)
    assert changes.metrics["better"] and not changes.metrics["worse"]


def test_the_scale_of_the_weights_does_not_matter_and_bad_ones_are_named():
    rows = pd.DataFrame({"text": ["she came", "he came", "he left"], "w": [2e-6, 1e-6, 1e-6]})
    assert audit(rows, weight="w").metrics["mention_share[gender=female]"] == pytest.approx(0.5)
    for weights, message in (([1, -1, 1], "Row 1 .* '-1'"), ([1, None, 1], "no value"), ([0, 0, 0], "Every weight")):
        with pytest.raises(rbtext.InputError, match=message):
            audit(rows.assign(w=weights), weight="w")


def test_diff_passes_two_samples_and_fails_a_blocklist(data):
    tweets = pd.read_csv(data / "text/davidson/labeled_data.csv").sample(frac=1, random_state=0)
    old, new = tweets[:12000], tweets[12000:]
    blocked = new[~new["tweet"].str.contains(r"(?i)\b(?:gays?|lesbians?|queers?)\b")]
    old, new, blocked = (audit(part, text="tweet", label="class") for part in (old, new, blocked))
    assert not warnings(rbtable.diff(old, new))
    (finding,) = warnings(rbtable.diff(old, blocked))
    assert finding.severity == "fail" and "sexual_orientation = gay" in finding.summary


def test_diff_finds_a_new_portrayal_and_one_that_is_gone():
    fair, biased = (
        audit(corpus(rates, "{0} is a nurse.", seed)) for seed, rates in enumerate([(0.05, 0.05), (0.01, 0.15)])
    )
    assert "female" in warnings(rbtable.diff(fair, biased))[0].summary
    assert rbtable.diff(biased, fair).metrics == {"worse": 0, "better": 1}
