"""From a decoder's lower-case tokens back to a caption as the training captions would write it."""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from phrasecap_jax import tokens

MOST_CAPTIONS = 200_000  # enough to learn from
_CLITICS = frozenset(["'s", "'m", "'d", "'re", "'ve", "'ll", "n't"])  # Flickr's files write "dog 's"
# Brackets and quotation marks come in pairs, which a decoder knows nothing of.
_JOINT = re.compile(r"[,.;:।] |['’] ?| [&–—-] |[-/\u200c\u200d]|")
_FULL_STOPS = (".", "।", "۔", "։")

Counts = Mapping[tuple[str, str], int]  # how often each thing is written in each way


class _Word(NamedTuple):
    token: str
    written: str
    joint: str  # what stands between it and the next word


@dataclasses.dataclass(frozen=True)
class Spelling:
    """Only what differs from lower-case words with spaces between them is listed."""

    forms: Mapping[str, str] = dataclasses.field(default_factory=dict)  # "tv": "TV"
    openings: Mapping[str, str] = dataclasses.field(default_factory=dict)  # where a capital is not enough
    joints: Mapping[str, str] = dataclasses.field(default_factory=dict)  # "s amuse": "'", "mann der": ", "
    full_stop: str = ""

    @classmethod
    def learn(cls, captions: Sequence[str], vocabulary: Container[str]) -> Spelling:
        """The commonest way to write each word of the vocabulary, and each two of them in a row."""
        sample = captions[:: 1 + len(captions) // MOST_CAPTIONS]
        inside, opening, joints, endings = _count_spellings(sample, vocabulary)
        marked = {pair for pair, joint in joints if joint != " "}
        joints = {key: count for key, count in joints.items() if key[0] in marked}
        forms = {token: form for token, form in _commonest(inside).items() if form != token}
        capitals = {token: _capital(form) for token, form in _commonest(opening).items()}
        ending = _commonest(endings).get("", "")
        return cls(
            forms,
            {token: form for token, form in capitals.items() if form != _capital(forms.get(token, token))},
            {  # one comma may be a slip, but one apostrophe is part of a word
                pair: joint
                for pair, joint in _commonest(joints).items()
                if joint != " " and (joints[pair, joint] > 1 or " " not in joint)
            },
            ending if ending in _FULL_STOPS else "",
        )

    def write(self, words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
        """The caption, and where each word starts and stops in it."""
        text, spans = "", list[tuple[int, int]]()
        for previous, word in itertools.pairwise(["", *words]):
            if previous:
                text += "" if word in _CLITICS else self.joints.get(f"{previous} {word}", " ")
            form = self.forms.get(word, word)
            if not previous or text.removesuffix(" ")[spans[-1][1] :] in _FULL_STOPS:
                form = self.openings.get(word) or _capital(form)
            spans.append((len(text), len(text) + len(form)))
            text += form
        return text.removesuffix(self.full_stop) + self.full_stop if text else "", spans


def _count_spellings(captions: Sequence[str], vocabulary: Container[str]) -> tuple[Counts, ...]:
    """Of words inside a sentence, of words that open one, of what joins two words, and of what ends a caption."""
    units = (("", *tokens.units(caption), "") for caption in captions)
    neighbours = collections.Counter(itertools.chain.from_iterable(map(itertools.pairwise, units)))
    words_of = functools.cache(_words_of)
    inside, opening, joints, endings = (collections.defaultdict[tuple[str, str], int](int) for _ in range(4))
    for (previous, unit), count in neighbours.items():
        last = before[-1] if (before := words_of(previous)) else None
        if not unit and last:
            endings["", "." if last.token.endswith(".") else last.joint[:1]] += count
        for word in words_of(unit):
            if word.token in vocabulary:
                opens = last is None or last.joint.startswith(_FULL_STOPS)
                (opening if opens else inside)[word.token, word.written] += count
                if last and last.token in vocabulary:
                    joints[f"{last.token} {word.token}", last.joint] += count
            last = word
    return inside, opening, joints, endings


def _words_of(unit: str) -> list[_Word]:
    return [
        _Word(token, written, _joint(after)) for token, written, after in tokens.written_words(f"{unit} ")
    ]


@functools.lru_cache(maxsize=1024)
def _joint(between: str) -> str:
    between = re.sub(r'["“”«»„()\[\]]| (?=[,.;:।])', "", between).replace("  ", " ")
    return between if _JOINT.fullmatch(between) else " "


def _capital(word: str) -> str:
    return word[:1].title() + word[1:] if word.islower() else word  # "iPhone" stays


def _commonest(counts: Counts) -> dict[str, str]:
    """Each key's commonest value, whatever the captions' order. Lower case and a plain space win a tie."""
    ranked = sorted(counts, key=lambda pair: (counts[pair], pair[1] == " ", pair[1]))
    return dict(sorted(dict(ranked).items()))
