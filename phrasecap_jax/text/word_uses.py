"""How each word is used across the captions, and whether that makes it a name."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Sequence

from phrasecap_jax.text import known_names
from phrasecap_jax.text.known_names import (
    ARTICLES,
    FUNCTION_WORDS,
    INDEFINITE,
    MODIFIERS,
    MONTHS,
    ROMANCE_INDEFINITE,
    TITLES,
)


@dataclasses.dataclass(eq=False, slots=True)  # each spelling is made once, so identity is a quick hash
class Word:
    token: str
    written: str
    after: str  # all that stands before the next word
    has_capital: bool
    ends_sentence: bool

    @classmethod
    def of(cls, token: str, written: str, after: str) -> Word:
        ends_sentence = after.lstrip().startswith((".", "!", "?", ":")) and token not in TITLES
        return cls(token, written, after, written != written.lower(), ends_sentence)


class Uses:
    def __init__(self, sentences: Sequence[Sequence[Word]]) -> None:
        self.every, self.lower = collections.Counter[str](), collections.Counter[str]()
        self.capital = collections.Counter[str]()  # in mid-sentence
        self.after_a = collections.Counter[str]()  # straight after it, or as in "a young Asian"
        self.after_article = collections.Counter[str]()  # within its reach, as in "a red baseball cap"
        for word, count in collections.Counter(itertools.chain.from_iterable(sentences)).items():
            self.every[word.token] += count
            if not word.has_capital:
                self.lower[word.token] += count
        self.language = _language(self.every)
        self.function_words = FUNCTION_WORDS.get(self.language, frozenset())
        is_romance = not self.language and not ROMANCE_INDEFINITE.isdisjoint(self.every)
        self.indefinite = ROMANCE_INDEFINITE if is_romance else INDEFINITE  # there, "a" is "to": a Roma
        # German's nouns, Title Case, ALL CAPS and all lower case alike hide which words are names.
        self.capitals_tell = (
            self.language != "de"
            and 2 * sum(map(has_lower_case, sentences)) > len(sentences)
            and 50 * sum(any(word.has_capital for word in words) for words in sentences) > len(sentences)
        )
        for words in sentences:
            self._count_contexts(words)

    def _count_contexts(self, words: Sequence[Word]) -> None:
        articles, is_german = ARTICLES.get(self.language, ()), self.language == "de"
        opens, follows_a, reach = True, False, 0
        for word in words:
            token = word.token
            if word.has_capital and not opens:
                self.capital[token] += 1
            if follows_a:
                self.after_a[token] += 1
            if reach:
                self.after_article[token] += 1
                is_noun = is_german and word.written.istitle()
                reach = 0 if is_noun or word.after != " " or token in self.function_words else reach - 1
            if token in articles:
                reach = 3
            opens = word.ends_sentence
            follows_a = not opens and (token in self.indefinite or (follows_a and token in MODIFIERS))

    def is_name(self, token: str) -> bool:
        """Whether the word is a name wherever it stands."""
        if token in self.function_words or token in INDEFINITE or token.rstrip(".") in TITLES:
            return False
        if not self.capitals_tell:
            return self.language != "" and self.is_listed(token) and self.may_be_name(token)
        if self.capital[token] > self.lower[token]:
            return not self.is_kind_of_thing(token)
        return not self.lower[token] and (token in known_names.given_names() or self.is_listed(token))

    def is_listed(self, token: str) -> bool:
        given, places = known_names.given_names(self.language), known_names.places(self.language)
        is_genitive = self.language == "de" and len(token) > 4 and token.removesuffix("s") in given
        return token in given or token in places or token in MONTHS or is_genitive

    def may_be_name(self, token: str) -> bool:
        is_adjective_or_verb = self.language == "de" and self.lower[token] and self.capital
        return 5 * self.after_article[token] <= self.every[token] and not is_adjective_or_verb

    def is_kind_of_thing(self, token: str) -> bool:
        if token in known_names.given_names():
            return 2 * self.after_a[token] >= self.every[token]
        is_letters = len(token.partition("-")[0]) <= 3  # a red SUV, the TV, his T-shirt
        singular = token if known_names.is_persons(token[:-1]) else token.removesuffix("s")  # two Frisbees
        after_a = max(self.after_a[token], self.after_a[singular])
        return 8 * after_a >= self.every[token] or (is_letters and not self.may_be_name(token))


def has_lower_case(words: Sequence[Word]) -> bool:
    """Title Case has small words in lower case too."""
    return any(len(word.token) > 3 and word.written.islower() and word.token != "with" for word in words)


def _language(counts: collections.Counter[str]) -> str:
    """English ("en"), German ("de"), or "" for any other.

    Words of one or two letters belong to too many languages to count.
    """
    shares = {
        language: sum(counts[word] for word in words if len(word) > 2 or word in ("of", "at", "im"))
        for language, words in FUNCTION_WORDS.items()
    }
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > 0.04 * counts.total() else ""
