"""Penn Treebank tokens in lower case, as the Stanford tokenizer in pycocoevalcap gives them.

Each distinct run of non-space characters is lexed once, so the cost is one dictionary look-up a word.
"""

import itertools
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence

# pycocoevalcap lists brackets too, but in upper case, so they never match and are scored as words.
UNSCORED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}

_LETTER = r"[^\W\d_]"
_ALNUM = r"[^\W_]"
_WORD = rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*"
_CLITIC = r"'(?i:[msd]|re|ve|ll)"
_RULES = [
    re.compile(rule)
    for rule in (
        r"(?i:(can)not|(gon|wan)na|(got)ta)",
        rf"({_WORD}){_CLITIC}",
        r"([A-Za-z]*[A-MO-Za-mo-z])(?i:n't)",
        _WORD,
        rf"({_CLITIC}|(?i:n't))(?![A-Za-z])",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        rf"(?:[dDoOlL]'{_ALNUM})?{_ALNUM}+(?:[-_/]{_ALNUM}+)*",
        r"[A-Za-z](?:\.[A-Za-z])*\.|\.{3,}|-{2,}|[?!]+|''|``|.",
    )
]


def tokenize(captions: Sequence[str]) -> list[list[str]]:
    """Each caption's tokens, punctuation included."""
    return _split(captions, _Lexicon(frozenset()))


def words(captions: Sequence[str]) -> list[list[str]]:
    """The tokens that pycocoevalcap scores."""
    return _split(captions, _Lexicon(UNSCORED))


def is_punctuation(token: str) -> bool:
    return token in _BRACKETS.values() or all(unicodedata.category(c)[0] == "P" or c == "`" for c in token)


class _Lexicon(dict[str, tuple[str, ...]]):
    def __init__(self, dropped: frozenset[str]) -> None:
        self.dropped = dropped

    def __missing__(self, run: str) -> tuple[str, ...]:
        tokens = self[run] = tuple(sys.intern(t) for t in _lex(run) if t not in self.dropped)
        return tokens


def _split(captions: Sequence[str], lexicon: _Lexicon) -> list[list[str]]:
    flatten, look_up = itertools.chain.from_iterable, lexicon.__getitem__
    return [list(flatten(map(look_up, caption.split()))) for caption in captions]


def _lex(run: str) -> Iterator[str]:
    at = 0
    while at < len(run):
        matches = (rule.match(run, at, at + 200) for rule in _RULES)
        match = max(filter(None, matches), key=re.Match.end)
        token = match[match.lastindex or 0]
        at += len(token)
        yield "''" if token == '"' else _BRACKETS.get(token, token.lower())
