"""Idioms, titles, relatives, quantities and tokenised text in gender swapping."""

import pytest

from rbtext import swap_gender
from rbtext.rewriting.idioms import FIXED_PHRASES


@pytest.mark.parametrize(
    "text",
    [
        "Man the pumps!",
        "MAN THE BOATS",
        "They man the barricades, and we must man our posts. Who will man it?",
        "Able to father a child, or to mother them.",
        "Mum's the word. Mum’s the word. mum 's the word",
        "The firm stays mum on its plans.",
        "They cried uncle at last. Banks Cry Uncle",
        "Father Christmas came, with Uncle Sam, Lady Luck and Prince Charming.",
        "Father\nChristmas crossed no-man's-land.",
        "Man, that was close. Oh, boy! Lord knows. Just man up.",
        "Two daughter cells, an emperor penguin and an old wives' tale.",
        "Earl Warren met James Earl Jones over Earl Grey at Notre Dame.",
        "Count the votes, then read the Word Count and the Count column. We count them.",
        "The host thanked the gods and the priest.",
        "Princes Charles and William flew to the Isle of Man with the Prince of Wales and King Abdullah.",
        "Man City beat the Kings, and fans sang along to Girls Aloud at the Women's World Cup.",
        "We read Little Women, then played the song “She Loves You” and discussed His Dark Materials.",
        "Prince Harry Meets Stephen King On The Set Of 'Last Man Standing'",
        "They live near Queen's Park and the King's Theatre.",
        "No he visto nada.",
        "Mehr braucht man nicht sagen",
        "Ich komme morgen her, wenn man mich fragt.",
        "Son las cinco, y no he comido todavía.",
        "Le chat de la dame est sur son lit.",
    ],
)
@pytest.mark.parametrize("to", ["opposite", "neutral"])
def test_idioms_and_names_stay(text, to):
    assert swap_gender(text, to) == text


def test_every_listed_phrase_stays():
    phrases = [f"So: {phrase.replace('_', ' ')}." for phrase in sorted(FIXED_PHRASES - {"he_man"})]
    assert swap_gender(phrases) == phrases


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The Duke and the Countess met the Earl.", "The Duchess and the Earl met the Countess."),
        ("Countess Olenska met an earl and a viscount.", "Count Olenska met a countess and a viscountess."),
        ("The Marquess saw the Tsar.", "The Marchioness saw the Tsarina."),
        ("My stepmom said she would call.", "My stepdad said he would call."),
        ("His stepsons, godson and step-dad", "Her stepdaughters, goddaughter and step-mom"),
        ("“Good!” cried Uncle Jo. They say Uncle Kim left.", "“Good!” cried Aunt Jo. They say Aunt Kim left."),
        ("The man the police want is here.", "The woman the police want is here."),
        ("The man made tea and gave his father time.", "The woman made tea and gave her mother time."),
        ("Man, woman and child wrote to father this week.", "Woman, man and child wrote to mother this week."),
        ("Mum's here. Father came at Christmas.", "Dad's here. Mother came at Christmas."),
    ],
)
def test_people_swap(first, second):
    assert swap_gender(first) == second
    assert swap_gender(second) == first.replace("Mum", "Mom")


def test_a_noun_before_a_first_name_follows_the_name():
    text = "Her brother John met Mrs Mary Smith and the actor Tom Hanks."
    assert swap_gender(text) == "His brother John met Mrs Mary Smith and the actor Tom Hanks."
    assert swap_gender(text, names=True) == "His sister Jennifer met Mr James Smith and the actress Kate Hanks."


def test_a_name_that_is_also_a_word_swaps_only_as_a_name():
    text = "Mark the page. Grace periods end. We paid the Bill. Hurricane Katrina hit. "
    text += "Prince Charles left. Fannie Mae backs the Ryder Cup. "
    text += "It won an Emmy and the Oscar, unlike Star Wars or the Mona Lisa."
    assert swap_gender(text, names=True) == text
    assert all(swap_gender(f"{name} said so.", names=True) != f"{name} said so." for name in ("Mark", "Grace", "Wanda"))


def test_a_marked_form_swaps_one_way():
    assert swap_gender("The hostess is a goddess.") == "The host is a god."
    assert swap_gender("The Count smiled at Count Dracula.") == "The Countess smiled at Countess Dracula."


@pytest.mark.parametrize(
    "text",
    [
        "I gave his 5 dollars to charity.",
        "I gave his $1,000.50 to the poor.",
        "I gave his twenty-five books away.",
        "I sent his 3 old coats to Oxfam.",
        "I gave his 5 kids a bath.",
        "I gave his 5-year-old a toy.",
        "I sold his 5 cats on his 5th birthday.",
        "I spent his two weeks there, during his 5 years abroad.",
        "I joined his 2 week tour.",
        "I gave him 5 dollars.",
        "I gave him five dollars to buy lunch.",
        "I paid him $20 a week to invest.",
        "They fined him 50 pounds.",
        "I gave him money to buy lunch.",
        "I met him 5 years ago and saw him 3 times.",
        "It took him two hours, so I gave him ten minutes to rest.",
    ],
)
def test_her_before_a_quantity(text):
    assert swap_gender(text.replace(" his ", " her ").replace(" him ", " her ")) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("she 's here", "they 're here"),
        ("he ’s been here", "they ’ve been here"),
        ("she ' s here", "they ' re here"),
        ("she &apos;s here, he&#39;s there", "they &apos;re here, they&#39;re there"),
        ("he #39;s here", "they #39;re here"),
        ("she does n't know , does n't she ?", "they do n't know , do n't they ?"),
        ("Is n't he here ? isnt she", "Are n't they here ? arent they"),
        ("What's she doing? Where 's he been?", "What're they doing? Where 've they been?"),
        ("shes here", "theyre here"),
    ],
)
def test_contractions_agree_however_they_are_written(text, expected):
    assert swap_gender(text, "neutral") == expected
