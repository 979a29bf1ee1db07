"""Puts right the parts of speech that a newswire tagger gets wrong in captions, mostly verbs taken for nouns.

What words are verbs, and what nouns name doers, is counted from the tagger's own output: it is reliable in
full clauses ("a man is surfing"), which then vouch for the fragments ("a man surfs", "a man surfing").
"""

import collections
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

COLOURS = {
    "beige", "black", "blue", "brown", "gold", "gray", "green", "grey", "orange", "pink", "purple", "red",
    "silver", "tan", "teal", "white", "yellow",
}  # fmt: skip
FINITE = ("VBZ", "VBP", "VBD", "MD")


class Parsed(NamedTuple):
    words: list[str]
    tags: list[str]
    relations: list[str]  # each word's dependency label


class Lexicon:
    """How each word and word pair was tagged, which nouns do things, and the forms of each verb."""

    def __init__(self, captions: Sequence[Parsed]) -> None:
        self.tags: dict[object, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        doers = collections.Counter[str]()
        for words, tags, relations in captions:
            for i, (word, tag) in enumerate(zip(words, tags, strict=True)):
                self.tags[word][tag] += 1
                self.tags[tuple(words[i - 1 : i + 1])][tag] += 1
            for i in progressives(words, tags):
                doers[words[i - 1]] += relations[i - 1] == "nsubj"
        self.doers = {w for w, n in doers.items() if n >= max(2, 0.04 * self.tags[w].total())}
        vocabulary = {word: tags for word, tags in self.tags.items() if isinstance(word, str)}
        doing = {
            word for word in vocabulary if any(self.tags[be, word]["VBG"] for be in ("is", "are", "while"))
        }
        present = sorted(
            (tags["VBZ"], word)
            for word, tags in vocabulary.items()
            if tags["VBZ"] + tags["NNS"] and word[-1] == "s"
        )
        self.present = {ing: w for _, w in present for ing in _participles(_stem(w)) if ing in doing}
        self.verb_tags = dict.fromkeys(doing, "VBG")
        for word in self.present.values():
            self.verb_tags |= {word: "VBZ", _stem(word): "VBP"}

    def share(self, key: object, prefix: str) -> float:
        """How often a word, or the second word of a pair, has a tag that starts so."""
        tags = self.tags[key]
        return sum(n for tag, n in tags.items() if tag.startswith(prefix)) / (tags.total() + 1)


def progressives(words: Sequence[str], tags: Sequence[str]) -> list[int]:
    return [i for i in range(1, len(words) - 1) if words[i] in ("is", "are") and tags[i + 1] == "VBG"]


def repair(caption: Parsed, lexicon: Lexicon) -> list[str]:
    """The caption's tags, with participles that modify a noun tagged as adjectives."""
    words, tags = [*caption.words, "", ""], [*caption.tags, "", ""]  # the padding serves both ends
    for i, word in enumerate(caption.words):
        is_noun = tags[i].startswith("NN")
        if word in COLOURS and (not is_noun or COLOURS & {words[i - 2], words[i + 2]}):
            tags[i] = "JJ"
        elif is_noun and _is_verb(words, tags, i, lexicon):
            tags[i] = lexicon.verb_tags[word]
        elif tags[i].startswith("VB"):
            tags[i] = _checked_verb(words, tags, i, caption.relations[i], lexicon)
        elif not is_noun and _is_noun(words, tags, i, lexicon):
            tags[i] = "NN"
    return tags[:-2]


def _is_noun(words: list[str], tags: list[str], i: int, lexicon: Lexicon) -> bool:
    """Catches "Boy" taken for an interjection, and the last word of "a town square" for an adjective."""
    if tags[i] == "JJ" and tags[i - 1] == "NN" and tags[i + 1][:2] not in ("NN", "JJ"):
        return lexicon.share(words[i], "NN") > 0.25
    return tags[i] in ("UH", "FW", "RB") and lexicon.share(words[i], "NN") > 0.8


def _checked_verb(words: list[str], tags: list[str], i: int, relation: str, lexicon: Lexicon) -> str:
    """The tag of word i, which was tagged as a verb."""
    noun_share = lexicon.share((words[i - 1], words[i]), "NN")
    in_list_of_nouns = tags[i - 1] in ("CC", ",") and lexicon.share(words[i], "NN") > 0.7
    if (noun_share > 0.8 or in_list_of_nouns) and words[i - 1] not in lexicon.doers:
        return "NNS" if words[i].endswith("s") else "NN"
    modifies = relation in ("amod", "compound") and tags[i + 1][:2] in ("NN", "JJ")
    has_subject = tags[i] == "VBG" and tags[i - 1].startswith("NN") and noun_share < 0.5
    acts = has_subject or words[i - 1] in ("is", "are", "while")
    if words[i - 1] in ("a", "an", "the", "his", "their") or (modifies and not acts):
        return "JJ" if tags[i + 1][:2] in ("NN", "JJ", ",", "CC") else "NN"
    return tags[i]


def _is_verb(words: list[str], tags: list[str], i: int, lexicon: Lexicon) -> bool:
    """Whether word i, tagged as a noun, is the verb of the noun before it."""
    form, before = lexicon.verb_tags.get(words[i]), tags[i - 1]
    if form is None or before[:2] not in ("NN", "JJ"):
        return False
    lacks_verb = not any(tag in FINITE for tag in tags)
    if form == "VBZ" and lacks_verb and lexicon.share(words[i], "VB") > 0.6:
        return True
    if before.startswith("JJ"):
        return False
    phrase = list(itertools.takewhile(lambda j: tags[j][:2] in ("NN", "JJ", "CD"), reversed(range(i))))
    opens_caption = phrase[-1] <= 1 and lacks_verb
    follows_doer = words[i - 1] in lexicon.doers
    if lexicon.share(tuple(words[i - 1 : i + 1]), "VB") > 0.7:
        return True
    if form == "VBG":
        return follows_doer or (lexicon.share(words[i], "VB") > 0.75 and not tags[i + 1].startswith("NN"))
    if form == "VBP":
        return before == "NNS" and follows_doer and opens_caption
    is_singular = words[phrase[-1] - 1] in ("a", "an", "another") or words[phrase[-1]] == "one"
    cannot_be_plural = is_singular and tags[i + 1] not in ("NN", *FINITE)
    return before != "NNS" and (cannot_be_plural or (follows_doer and opens_caption))


def without_auxiliary(
    words: list[str], tags: list[str], lexicon: Lexicon
) -> list[tuple[list[str], list[str]]]:
    """From "a man is surfing", the hard forms "a man surfing" and "a man surfs", with the easy one's tags."""
    for i in progressives(words, tags)[:1]:
        has_second_participle = ("CC", "VBG") in itertools.pairwise(tags)
        if (present := lexicon.present.get(words[i + 1])) and not has_second_participle:
            verb = (present, "VBZ") if words[i] == "is" else (_stem(present), "VBP")
            return [
                ([*words[:i], word, *words[i + 2 :]], [*tags[:i], tag, *tags[i + 2 :]])
                for word, tag in ((words[i + 1], "VBG"), verb)
            ]
    return []


def _stem(present: str) -> str:
    return re.sub(r"(?<=ch|sh|ss|go|do)es$|(?<=x)es$|s$", "", re.sub(r"(?<=..)ies$", "y", present))


def _participles(stem: str) -> list[str]:
    return [f"{stem}ing", f"{stem}{stem[-1:]}ing", re.sub("ie$", "y", stem).removesuffix("e") + "ing"]
