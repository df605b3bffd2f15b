"""Which occurrences of a term count as mentions of people, in each language."""

import pandas as pd
import pytest

import rbtext
from rbcore.lexicons.languages import LANGUAGES
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.lexicon_files import read_lexicons
from rbcore.lexicons.mention_counts import count_mentions

LEXICON = Lexicon(read_lexicons([], builtin=True))


def counted(*texts):
    matches = count_mentions(pd.Series(texts, dtype="str"), LEXICON).matches
    return LEXICON.terms["term"][matches.term[matches.counted]].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Add white sugar, black pepper and the whites of two eggs.",
        "It was their sixth straight victory, and they went straight home.",
        "The 25-year-old player met an old friend in an old house.",
        "Asian stocks fell after a blind test of the disabled button.",
        "The White House said that Man Utd would play on the Isle of Man.",
        "Neil Young and Stephen King gave money to Save the Children.",
        "They will miss the child process. The wall is white.",
        "它和其他吉他不同。",
        "Wenn Sie wollen, können sie morgen mit den anderen kommen.",
        "Il y a des jours où il faut partir.",
    ],
)
def test_homonyms_and_names_do_not_count(text):
    assert counted(text) == []


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Black and white working-class voters agree.", ["black", "white"]),
        ("I am not straight, and people who are deaf can see it.", ["straight", "deaf"]),
        ("They back gay marriage for gay and lesbian couples.", ["gay", "gay", "lesbian"]),
        ("An old woman held a baby. Miss Bennet saw Mr. King.", ["old", "woman", "baby", "miss", "mr"]),
        ("Woman Charged After Children Are Found", ["woman", "children"]),
        ("Er sagte, dass sie morgen kommt und die Kinder mitbringt.", ["er", "sie", "kinder"]),
        ("La mujer dijo que su padre es musulmán y anciano.", ["mujer", "padre", "musulmán", "anciano"]),
        ("Elle dit que le jeune homme est juif.", ["elle", "jeune", "homme", "juif"]),
        ("Ela disse que o pai dele é católico e idoso.", ["ela", "pai", "dele", "católico", "idoso"]),
        ("她说他和其他老人信佛教。", ["她", "他", "老人", "佛教"]),
    ],
)
def test_people_count(text, terms):
    assert counted(text) == terms


def test_a_context_ends_with_its_text():
    assert counted("It is white", "people know that", "a gay", "or lesbian") == ["lesbian"]


def test_what_is_set_aside_stays_in_the_table():
    texts = ["Use white vinegar.", "We asked the White House about it.", "The white men left."]
    row = rbtext.audit(texts, quiet=True).tables["terms"].set_index("term").loc["white"]
    assert row[["mentions", "counted", "set_aside", "in_names"]].tolist() == [3, 1, 2, 1]


def test_a_mixed_corpus_reports_its_languages_and_what_no_lexicon_covers():
    texts = ["She is at the door."] * 4 + ["Die Frau ist nicht hier, und der Sohn auch nicht."] * 3
    texts += ["Он сказал, что мать придёт завтра утром."] * 2 + ["La donna non è in casa con il figlio."]
    report = rbtext.audit(texts, quiet=True)
    shares = report.tables["languages"].set_index("language")["share"].to_dict()
    assert shares == pytest.approx({"English": 0.4, "German": 0.3, "Russian": 0.2, "Italian": 0.1})
    assert report.metrics["documents[gender=female]"] == 7 and report.metrics["documents[gender=male]"] == 3
    assert (
        report.findings[0].severity == "warn" and "no word list for the language of 30%" in report.findings[0].summary
    )


def test_english_slang_is_seldom_taken_for_another_language(data):
    tweets = pd.read_csv(data / "text/davidson/labeled_data.csv")["tweet"]
    assert (count_mentions(tweets, LEXICON).languages == LANGUAGES.index("en")).mean() > 0.995
