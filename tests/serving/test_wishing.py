import unicodedata

import pytest

from phrasecap_jax.serving.wishing import Bans, as_tokens

WORDS = (
    "BOS",
    "dog",
    "dogs",
    "dog-walker",
    "cat/dog",
    "hotdog",
    "hot-dog",
    "café",
    "cafe",
    "straße",
    "कुत्ता",
    "'s",
)


@pytest.mark.parametrize(
    ("ban", "tokens"),
    [
        *(
            (ban, {"dog", "dogs", "dog-walker", "cat/dog", "hot-dog"})
            for ban in ("dog", " DOG ", "Dog’s", "ｄｏｇ", "do\xadg")
        ),
        ("dogs'", {"dogs"}),
        ("Hot dog", {"hotdog", "hot-dog"}),
        (unicodedata.normalize("NFD", "CAFÉ"), {"café"}),
        ("STRASSE", {"straße"}),
        ("कुत्ता", {"कुत्ता"}),
        ("क", set()),
        ("bos", set()),
        ("-", set()),
    ],
)
def test_a_ban_covers_the_tokens_that_a_user_means(ban, tokens):
    assert set(Bans.of([ban]).tokens(WORDS)) == tokens


@pytest.mark.parametrize(
    "pair",
    [
        *("dog/dogs", "beach/beaches", "puppy/puppies", "boy/boys", "leaf/leaves", "knife/knives"),
        *("scarf/scarves", "thief/thieves", "hoof/hooves", "shelf/shelves", "loaf/loaves"),
        *("woman/women", "child/children", "person/people", "photo/photos", "T-shirt/t shirts"),
    ],
)
def test_a_ban_covers_the_plural_but_not_the_singular(pair):
    singular, plural = pair.split("/")
    assert Bans.of([singular]).first_in(["two", *plural.split()]) == tuple(plural.split())
    assert not Bans.of([plural]).first_in(singular.split())


def test_a_ban_spares_other_words_and_a_plural_that_is_required():
    assert not Bans.of(["a", "it", "car", "man", "plan"]).first_in(["as", "its", "cares", "women", "planes"])
    assert not Bans.of(["cafe", "safe"]).first_in(["caves", "saves"])
    assert Bans.of(["dog"], required=["dogs"]).tokens(("dog", "dogs")) == ("dog",)


def test_a_ban_is_found_across_tokens():
    bans = Bans.of(["T-shirt"])
    assert bans.first_in(["a", "t", "shirt", "here"]) == ("t", "shirt")
    assert not bans.first_in(["a", "wet", "shirt"])


def test_words_are_spelt_as_the_model_has_them():
    text = unicodedata.normalize("NFD", "Café, STRASSE; new")
    assert as_tokens(text, WORDS) == ["café", "straße", "new"]
