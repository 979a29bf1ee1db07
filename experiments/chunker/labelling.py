"""Model-labelled captions: spaCy's tags, repaired, then chunked by CoNLL-2000's conventions."""

import re
from collections.abc import Iterator, Sequence

from experiments.chunker.corpora import Sentence
from experiments.chunker.repairs import COLOURS, Lexicon, Parsed, repair, without_auxiliary
from phrasecap_jax.chunker.tags import Span

# The grammar reads one letter a word. `_letter` adds g, an adverb of degree, and b, which opens a clause.
LETTERS = {
    tag: letter
    for letter, tags in {
        "d": "DT PDT PRP$ WP$", "'": "POS", "c": "CD", "j": "JJ JJR JJS FW AFX", "n": "NN NNP",
        "s": "NNS NNPS", "h": "PRP EX WDT WP", "v": "VB VBD VBG VBN VBP VBZ MD", "t": "TO", "p": "IN",
        "k": "RP", "r": "RB RBR RBS WRB", "&": "CC", ",": ",",
    }.items()
    for tag in tags.split()
}  # fmt: skip
ADJECTIVE = r"g*j(?:,?&?(?=g*j))?"  # "black and white" and "small , furry" stay in one phrase
GRAMMAR = re.compile(
    rf"""(?P<NP>  dn&n(?![njs])                                  # a man and woman
                | (?:'|d*) c* (?:{ADJECTIVE}|[ns])* [ns] (?:c(?![njs]))?
                | (?:'|d+|(?<=[pt])(?=j)) c* (?:{ADJECTIVE})*    # in red; the other
                | c+ | h )
       |(?P<VP>   t?v (?:[rg]*t?[rg]*v)* )
       |(?P<ADJP> (?:{ADJECTIVE})+ )
       |(?P<ADVP> g*r | g )
       |(?P<PP>   [pt] ) |(?P<SBAR> b ) |(?P<PRT> k )""",
    re.VERBOSE,
)


def parse(captions: Sequence[list[str]]) -> Iterator[Parsed]:
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer", "attribute_ruler"])

    def as_sentence(words: list[str]) -> Doc:
        words = [words[0].capitalize(), *words[1:]] + ["."] * (words[-1] != ".")
        return Doc(nlp.vocab, words=words, sent_starts=[i == 0 for i in range(len(words))])

    for words, doc in zip(captions, nlp.pipe(map(as_sentence, captions), batch_size=128), strict=True):
        tokens = doc[: len(words)]
        yield Parsed(words, [token.tag_ for token in tokens], [token.dep_ for token in tokens])


def label(captions: Sequence[Parsed]) -> Iterator[Sentence]:
    lexicon = Lexicon(captions)
    for caption in captions:
        repaired = repair(caption, lexicon)
        for words, tags in [(caption.words, repaired), *without_auxiliary(caption.words, repaired, lexicon)]:
            spans = chunks(words, tags)
            if not any(_is_impossible(words[start:stop], tags[stop - 1]) for _, start, stop in spans):
                yield Sentence(words, tags, spans)


def _is_impossible(chunk: Sequence[str], last_tag: str) -> bool:
    """Shows that some tag is still wrong: "the" alone, or "a gymnast vaults" as one phrase."""
    is_singular = chunk[0] in ("a", "an") and not {"few", "couple", "dozen"}.intersection(chunk)
    return chunk[-1] in ("a", "an", "the") or (is_singular and last_tag == "NNS")


def chunks(words: Sequence[str], tags: Sequence[str]) -> list[Span]:
    letters = "".join(map(_letter, words, ["", *words], tags, ["", *tags], [*tags[1:], ""]))
    spans = [(str(match.lastgroup), *match.span()) for match in GRAMMAR.finditer(letters)]
    return [
        ("NP" if words[start] in COLOURS and words[start - 1] == "wearing" else kind, start, stop)
        for kind, start, stop in spans
    ]


def _letter(word: str, last_word: str, tag: str, last_tag: str, next_tag: str) -> str:
    letter = LETTERS.get(tag, ".")
    if word in ("next", "close") and next_tag in ("IN", "TO") and letter != "v":
        return "r"
    if (last_word, word) == ("one", "another"):
        return "n"
    if letter == "r" and (word.endswith("ly") or word in ("very", "too", "well", "more", "most", "half")):
        return "g"
    if letter == "k" and last_tag.startswith("NN") and next_tag in ("DT", "PRP$"):
        return "p"  # rides a bike up a hill
    if letter == "p" and word == "that" and next_tag.startswith("VB"):
        return "h"
    is_clause = word in ("while", "whilst", "that", "because", "if", "so", "although", "though", "as")
    return "b" if letter == "p" and is_clause else letter
