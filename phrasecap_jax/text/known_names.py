"""What is known of a language's names and of the words before them, for where capitals tell nothing."""

import functools
import importlib
from collections.abc import Iterable
from typing import Any

from phrasecap_jax.text.word_pairs import STOP_WORDS

_LOCALES = {"en": ("en",), "de": ("de_DE", "de_AT")}
_OTHER_LOCALES = ("fr_FR", "es_ES", "it_IT", "pt_PT", "nl_NL", "pl_PL", "sv_SE", "cs_CZ", "ru_RU", "el_GR")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = {
    "en": STOP_WORDS - {"will", "may"},
    "de": _words(
        "der die das den dem des ein eine einen einem einer eines und oder mit ohne auf im in am an vor von vom "
        "zu zum zur bei beim aus nach über unter neben hinter durch für ist sind sich"
    ),
}
# A name does not follow "a", as a kind of thing does: a Frisbee, an Indian man, un Labrador.
ROMANCE_INDEFINITE = _words("un une una uno um uma")
INDEFINITE = ROMANCE_INDEFINITE | _words("a an een")
ARTICLES = {  # nor, as a rule, any of these
    "en": _words("a an the his her their its two three some"),
    "de": _words(
        "der die das den dem des ein eine einen einem einer eines im am vom zum zur beim ins zwei drei"
    ),
}
MODIFIERS = _words(  # may stand between "a" and a kind of thing
    "young younger old older elderly middle-aged little small big large tall black white brown grey gray tan "
    "red blue green yellow orange pink purple"
)
_PEOPLES = (
    "african african-american american arab asian australian brazilian buddhist canadian caucasian european german "
    "greek hindu indian italian korean mexican muslim russian sikh victorian hawaiian latino hispanic"
)
_BREEDS = (
    "alsatian beagle bulldog chihuahua collie corgi dachshund dalmatian doberman greyhound labrador pitbull poodle "
    "pug retriever rottweiler sheepdog spaniel terrier"
)
_LONGER_KINDS = (
    "border collie, boston terrier, german shepherd, golden retriever, great dane, irish setter, jack russell, "
    "saint bernard, st. bernard, yorkshire terrier, native american, t-shirt, tv"
)
# English gives these a capital, yet they name no one person or place.
NOT_NAMES = (
    *(
        noun + end
        for noun in (*_PEOPLES.split(), *_BREEDS.split(), *_LONGER_KINDS.split(", "))
        for end in ("", "s")
    ),
    *_words(
        "arabic british chinese dutch english french irish japanese jewish scottish spanish swiss thai turkish"
    ),
    *("vietnamese", "middle eastern", "christmas", "easter", "halloween", "santa claus"),
)
TITLES = _words("mr mrs ms miss dr prof rev sir st aunt uncle herr herrn tante onkel mme mlle sr sra")
MONTHS = _words(
    "january february april june july august september october november december januar februar märz mai juni "
    "juli oktober dezember"
)


@functools.cache
def given_names(language: str = "") -> frozenset[str]:
    """From Faker's lists: one language's, or all."""
    locales = _LOCALES.get(language) or (*_LOCALES["en"], *_LOCALES["de"], *_OTHER_LOCALES)
    return _lower(name for locale in locales for name in _provider("person", locale).first_names)


@functools.cache
def surnames() -> frozenset[str]:
    return _lower(_provider("person", "en_US").last_names)


def is_persons(token: str) -> bool:
    return token in given_names() or token in surnames()


@functools.cache
def places(language: str) -> frozenset[str]:
    """Countries, states and larger towns whose name is one word."""
    if language == "de":
        address = _provider("address", "de_DE")
        return _lower([*address.countries, *address.states, *address.cities])
    address, towns = _provider("address", "en_US"), _provider("geo", "en_US").land_coords
    capitals = (town[4].rpartition("/")[2] for town in towns)  # time zones are named after them
    return _lower([*address.countries, *address.states, *capitals])


def _provider(kind: str, locale: str) -> Any:
    return importlib.import_module(f"faker.providers.{kind}.{locale}").Provider


def _lower(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names if len(name) > 2)
