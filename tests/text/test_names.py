import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax import tokens
from phrasecap_jax.text.names import hide_names
from phrasecap_jax.text.spelling import Spelling

ENGLISH = {
    "Margaret feeds the hens in 1952.": "_ feeds the hens.",
    "A dog jumps over John Kowalczyk's bicycle.": "A dog jumps over _ _'s bicycle.",
    "A man with a rose stands by a white house in Texas.": "A man with a rose stands by a white house.",
    "Two girls watch a TV in a red baseball cap.": "Two girls watch a TV in a red baseball cap.",
    "Mrs. Thistlewood sits on a bench, 1930s.": "Mrs. _ sits on a bench.",
}


def hidden(captions, allowed=()):
    return [caption.replace(tokens.HIDDEN, "_") for caption in hide_names(list(captions), allowed).captions]


@pytest.mark.parametrize("style", [str, str.upper, str.lower, lambda text: text.title().replace("'S", "'s")])
def test_english_in_any_letter_case(style):
    assert hidden(map(style, ENGLISH)) == list(map(style, ENGLISH.values()))


@pytest.mark.parametrize(
    "cases",
    [
        ENGLISH
        | {
            "Leeds, 1952: A tram in Leeds at night. Leeds, c. 1953.": "A tram in _ at night.",
            "Boys beside a big red SUV": "Boys beside a big red SUV",
            "The children visit the White House with Rose.": "The children visit the _ _ with _.",
            "View of Zermatt": "View of _",
            "Zdzislaw Kowalczyk throws a Frisbee and I watch": "_ _ throws a Frisbee and I watch",
            "A 2000-piece puzzle, 1500m up": "A 2000-piece puzzle, 1500m up",
        },
        {
            "Ein Mann mit Hut steht auf der Wiese.": "Ein Mann mit Hut steht auf der Wiese.",
            "Kinder spielen mit Helga Przybilla in Berlin, 1961": "Kinder spielen mit _ _",
            "Herr Oberhuber hält eine rote Rose aus Papier": "Herr _ hält eine rote Rose aus Papier",
            "Helgas Hund im Schnee": "_ Hund im Schnee",
        },
        {
            "Une femme regarde le chien d'Amélie à Lyon.": "Une femme regarde le chien _ à _.",
            "Pierre marche avec une femme.": "_ marche avec une femme.",
        },
        {"Una niña juega con una pelota en Sevilla": "Una niña juega con una pelota"},
        {
            "Un hombre abraza a María y a Pedro con una sonrisa.": "Un hombre abraza a _ y a _ con una sonrisa."
        },
        {"Una donna cammina a Zermatt con un Segway.": "Una donna cammina a _ con un Segway."},
        {"Собака бежит рядом с Иваном, 12.03.1998": "Собака бежит рядом с _"},
    ],
)
def test_names_in_several_languages(cases):
    assert hidden(cases) == list(cases.values())


def test_kinds_of_people_and_things_are_not_names_for_all_their_capitals():
    cases = {
        "Two Asian women walk their Border Collies at Christmas.": None,
        "Border Collie running with the Great Dane.": None,
        "Some boys chase a small brown Lhasa Apso.": None,
        "Boys throw a frisbee, and men watch TV.": None,
        "Dogs catch a frisbee while people play Frisbee.": None,
        "Girls race a Segway against several Segways.": None,
        "An Asian waiter greets Kowalczyk in Zermatt today.": "An Asian waiter greets _ in _ today.",
        "Children hand a rose to Rose today.": "Children hand a rose to _ today.",
    }
    assert hidden(cases) == [changed or caption for caption, changed in cases.items()]


def test_a_person_stays_hidden_after_an_article():
    captions = ["Visitors admire a large John Kowalczyk painting.", *["People greet John Kowalczyk."] * 2]
    assert hidden(captions)[:2] == ["Visitors admire a large _ _ painting.", "People greet _ _."]


def test_names_are_listed_whole_and_can_be_allowed():
    assert set(hide_names(list(ENGLISH)).names) == {
        "Margaret",
        "1952",
        "John Kowalczyk",
        "Texas",
        "Thistlewood",
        "1930s",
    }
    captions = ["A photo of John Smith in 1952", "A portrait of John Brown"]
    assert hidden(captions, ["john smith", " 1952", ""]) == [captions[0], "A portrait of _ _"]


def test_a_script_without_capitals_loses_only_its_years_and_says_so():
    result = hide_names(["राम १९५० और 1950 में"])
    assert (list(result.names), result.is_blind) == (["1950"], True)


def test_a_full_stop_after_a_space_ends_a_sentence():
    captions = ["A small dog runs . Someone watches Margaret .", "A black cat sleeps ."]
    assert hidden(captions) == ["A small dog runs . Someone watches _ .", captions[1]]


def test_a_list_of_names_is_cut_only_at_the_end():
    captions = ["Girls called Anna, Maria, Clara play games, Leeds, 1952.", "A black cat sleeps."]
    assert hidden(captions)[0] == "Girls called _, _, _ play games."


PIECES = [
    "the",
    "dog",
    "Anna",
    "Mr.",
    "1952",
    "in",
    "der",
    "a",
    "<name>",
    "n't",
    "&amp;",
    *" .,:-'(½İßŉ\u0301\xad\0",
]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.just(" ") | st.characters()).map("".join), max_size=4))
def test_any_text_passes_through_names_tokens_and_spelling(captions):
    found = hide_names(captions, captions[:1] if len(captions) == 4 else ())
    assert len(found.captions) == len(captions)
    assert found.names or found.captions == captions
    sentences = tokens.tokenize(found.captions)
    spelling = Spelling.learn(found.captions, {word for words in sentences for word in words})
    for words in sentences:
        text, spans = spelling.write(words)
        assert len(spans) == len(words)
        assert all(text[start:stop] for start, stop in spans)
