"""Hides proper names and years, which cannot be read off a photo, from the training captions."""

import collections
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from phrasecap_jax import tokens
from phrasecap_jax.text import known_names
from phrasecap_jax.text.known_names import INDEFINITE, MODIFIERS, NOT_NAMES, TITLES
from phrasecap_jax.text.word_uses import Uses, Word, has_lower_case

_YEAR = re.compile(
    r"(?<!\d)(1[5-9]|20)\d\d(?!\d|x\d|-?[a-z]{3}|[kcm]?[mg]\b)|^'\d0s$|^\d\d?([./])\d\d?\2\d\d$"
)
# A sentence is whole without these, and in an archive it might otherwise never be seen to start or end.
# The groups are atomic, not possessive, which Python before 3.11.5 gets wrong.
_NAMES = rf"{tokens.HIDDEN}(?>(?: {tokens.HIDDEN})*)"
_LABEL = re.compile(rf"^{_NAMES}(?>(?:, {_NAMES})*)(?:[:.]| [-–—]) (?=\w)")
_DATELINE = re.compile(
    rf"(?>(?:(?:[,;.]| [-–—])(?: in| ca?\.| circa| about| um)? {_NAMES}| (?:in|near|en) {_NAMES})+)"
    r"(?P<end>(?= ?\.?$))?",
    re.IGNORECASE,
)


class Hidden(NamedTuple):
    captions: list[str]  # with tokens.HIDDEN for each word of a name
    names: collections.Counter[str]  # as they were written
    is_blind: bool  # neither capitals nor a list could show the names, so only years were found


def hide_names(captions: Sequence[str], allowed: Sequence[str] = ()) -> Hidden:
    """`allowed` are names that stay, each of one word or more."""
    words_of = functools.cache(lambda run: [Word.of(*word) for word in tokens.written_words(f"{run} ")])
    sentences = [list(itertools.chain.from_iterable(map(words_of, tokens.units(c)))) for c in captions]
    uses = Uses(sentences)
    names = set(filter(uses.is_name, uses.every))
    names |= _rest_of_names(sentences, names, uses)
    years = set(filter(_YEAR.search, uses.every))
    suspects = names | years
    kept = collections.defaultdict[str, list[list[str]]](list)  # by first word
    for name in (*allowed, *NOT_NAMES):
        if spelt := [token for token, _, _ in tokens.written_words(tokens.respace(name))]:
            kept[spelt[0]].append(spelt)

    hidden, found = list(captions), collections.Counter[str]()
    for number, words in enumerate(sentences):
        if not any(w.token in suspects or (w.has_capital and w.token in uses.capital) for w in words):
            continue
        marks = _marks(words, names, years, uses)
        _unmark(marks, [word.token for word in words], kept)
        if any(marks):
            found.update(_runs_of_marked(words, marks))
            remaining = iter(marks)
            runs = tokens.units(captions[number])
            text = " ".join(_with_marked_hidden(run, words_of(run), remaining) for run in runs)
            hidden[number] = _DATELINE.sub(_unless_at_end, _LABEL.sub("", text))
    return Hidden(hidden, found, not uses.capitals_tell and not uses.language)


def _unless_at_end(dateline: re.Match[str]) -> str:
    """Had the pattern failed elsewhere, it would have been tried again from each name of a long list."""
    return dateline[0] if dateline["end"] is None else ""


def _rest_of_names(sentences: Sequence[Sequence[Word]], names: set[str], uses: Uses) -> set[str]:
    """Surnames, which mostly follow a name or a title, and first names that only ever open a sentence."""
    titles, beside = TITLES | {f"{title}." for title in TITLES}, collections.Counter[str]()
    for before, word in itertools.chain.from_iterable(map(itertools.pairwise, sentences)):
        if uses.capitals_tell:
            if word.token in names and before.after == " " and not _YEAR.search(word.token):
                beside[before.token] += not uses.lower[before.token] and not uses.capital[before.token]
        elif before.token in TITLES or (before.after == " " and _opens_name(before.token, names)):
            beside[word.token] += _may_be_surname(word.token, uses)
    mostly = {token for token, count in beside.items() if 2 * count > uses.every[token]}
    return mostly - uses.function_words - titles


def _opens_name(token: str, names: set[str]) -> bool:
    return token.rstrip(".") in TITLES or (token in names and token in known_names.given_names())


def _may_be_surname(token: str, uses: Uses) -> bool:
    is_verb = (
        uses.language == "en" and token.endswith(("s", "ing", "ed")) and token not in known_names.surnames()
    )
    return uses.may_be_name(token) and not is_verb


def _marks(words: Sequence[Word], names: set[str], years: set[str], uses: Uses) -> list[bool]:
    """Whether each word is hidden. One such as "rose" or "white" is a name only where it has a capital."""
    tells = uses.capitals_tell and has_lower_case(words)
    marks, follows_a = list[bool](), False
    for (before, word), following in zip(_with_previous(words), [*words[1:], None], strict=True):
        token, follows_a = word.token, follows_a and before is not None
        is_kind = tells and follows_a and word.has_capital  # a brown Irish Setter
        if token in years or (token in names and not uses.capitals_tell):
            is_hidden = True
        elif is_kind and before and before.has_capital and before.token not in INDEFINITE | MODIFIERS:
            # "Setter" goes with "Irish", unless it is somebody's name.
            is_hidden = token in names and not uses.lower[token] and known_names.is_persons(token)
        elif token in names:  # "paris" is a slip, "new" is not
            is_hidden = word.has_capital or 3 * uses.lower[token] <= uses.capital[token]
        else:
            is_hidden = tells and not is_kind and _is_name_here(before, word, following, uses)
        marks.append(is_hidden)
        goes_on = token in MODIFIERS or (is_kind and word.after == " " and not is_hidden)
        follows_a = token in uses.indefinite or (follows_a and goes_on)
    return marks


def _is_name_here(before: Word | None, word: Word, following: Word | None, uses: Uses) -> bool:
    """An ordinary word with a capital is a name beside another (the White House), or if it is a given name."""
    token = word.token
    if not (word.has_capital and uses.lower[token]) or token[1:2] == "-":
        return False
    if token in INDEFINITE or token in uses.function_words:
        return False
    if not before:
        return bool(uses.capital[token]) and token in known_names.given_names() and uses.may_be_name(token)
    follows_another = before.has_capital and before.token not in uses.function_words
    is_beside_another = follows_another or bool(following and following.has_capital and word.after == " ")
    return is_beside_another or token in known_names.given_names() or not uses.is_kind_of_thing(token)


def _unmark(marks: list[bool], sentence: list[str], allowed: Mapping[str, list[list[str]]]) -> None:
    for start, token in enumerate(sentence):
        for name in allowed.get(token, ()):
            if sentence[start : start + len(name)] == name:
                marks[start : start + len(name)] = [False] * len(name)


def _runs_of_marked(words: Sequence[Word], marks: Sequence[bool]) -> Iterator[str]:
    text = "".join(
        word.written + (" " if word.after == " " and not _YEAR.search(word.token) else "\n") if mark else "\n"
        for word, mark in zip(words, marks, strict=True)
    )
    return filter(None, map(str.strip, re.split(r"\n| (?=\d)", text)))


def _with_marked_hidden(run: str, words: Sequence[Word], remaining: Iterator[bool]) -> str:
    marks = list(itertools.islice(remaining, len(words)))
    pieces = ((tokens.HIDDEN if mark else w.written) + w.after for w, mark in zip(words, marks, strict=True))
    return "".join(pieces).rstrip() if any(marks) else run


def _with_previous(words: Sequence[Word]) -> Iterator[tuple[Word | None, Word]]:
    """The first word of each sentence has none."""
    before = None
    for word in words:
        yield before, word
        before = None if word.ends_sentence else word
