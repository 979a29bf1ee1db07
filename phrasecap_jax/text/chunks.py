"""From a caption's chunks to its noun, verb and prepositional phrases (Lebret et al. 2015, section 3.2)."""

import functools
from collections.abc import Iterator, Sequence

from phrasecap_jax.phrases import Phrase
from phrasecap_jax.text.phrase_set import BREAK
from phrasecap_jax.tokens import is_punctuation

KINDS = ("NP", "VP", "PP")
_SENTENCE_ENDS = frozenset(".!?")


def chunk_phrases(tokens: Sequence[str], spans: Sequence[tuple[str, int, int]]) -> list[Phrase]:
    """The caption as phrases, without its final stop. `spans` are (kind, start, stop), in order."""
    end = len(tokens)
    while end and _SENTENCE_ENDS.issuperset(tokens[end - 1]):
        end -= 1
    words = tuple(tokens[:end])
    phrases, done = [], 0
    for kind, start, stop in _merged(spans):
        if start >= end:
            break
        if done < start:
            phrases.append(_phrase(words[done:start], BREAK))
        phrases.append(_phrase(words[start:stop], kind))
        done = stop
    if done < end:
        phrases.append(_phrase(words[done:], BREAK))
    return phrases


def _merged(spans: Sequence[tuple[str, int, int]]) -> Iterator[tuple[str, int, int]]:
    """A VP takes in the adverbs before it, and every chunk up to the next NP or unchunked word.

    Any other adverb phrase is a PP, together with a PP that follows it ("next to").
    """
    kind, start, stop = "", 0, -1
    for next_kind, next_start, next_stop in spans:
        if next_start == stop:
            if kind == "VP" and next_kind != "NP":
                stop = next_stop
                continue
            if kind == "ADVP" and next_kind in ("VP", "PP"):
                kind, stop = next_kind, next_stop
                continue
        if kind:
            yield kind, start, stop
        kind, start, stop = next_kind, next_start, next_stop
    if kind:
        yield kind, start, stop


@functools.lru_cache(maxsize=2**16)  # phrases repeat, so this saves both time and memory
def _phrase(tokens: tuple[str, ...], kind: str) -> Phrase:
    kind = "PP" if kind == "ADVP" else kind
    words = tuple(token for token in tokens if not is_punctuation(token))
    return Phrase(words, kind) if words and kind in KINDS else Phrase(tokens, BREAK)
