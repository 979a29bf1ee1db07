"""How many of Flickr30k Entities' noun phrases the shipped chunker finds, beside spaCy."""

import itertools

import spacy
from spacy.tokens import Doc

from experiments import measuring
from experiments.chunker import corpora
from phrasecap_jax.chunker.tagger import Tagger

Bounds = set[tuple[int, int]]


def ours(sentences: list[list[str]]) -> list[Bounds]:
    chunked = Tagger.load().chunk([[word.lower() for word in words] for words in sentences])
    return [{(start, stop) for kind, start, stop in spans if kind == "NP"} for spans in chunked]


def noun_chunks(doc: Doc, words: list[str]) -> Bounds:
    """As spans of `words`, which spaCy may have split further."""
    starts = list(itertools.accumulate((len(word) + 1 for word in words), initial=0))
    places = {start: place for place, start in enumerate(starts)}
    return {(places.get(np.start_char, -1), places.get(np.end_char + 1, -1)) for np in doc.noun_chunks}


def main() -> None:
    entities = corpora.entities()
    sentences = [sentence["tokens"] for sentence in entities]
    marked = [set(map(tuple, sentence["noun_phrases"])) for sentence in entities]
    nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    given_tokens = nlp.pipe(Doc(nlp.vocab, words=words) for words in sentences)
    own_tokens = nlp.pipe(map(" ".join, sentences))
    found = {
        "Ours, shipped weights": ours(sentences),
        "spaCy, on the same tokens": list(map(noun_chunks, given_tokens, sentences)),
        "spaCy, on its own tokens": list(map(noun_chunks, own_tokens, sentences)),
    }
    total = sum(map(len, marked))
    rows = [
        {"Chunker": name, "Recall": f"{sum(map(len, map(set.intersection, marked, bounds))) / total:.1%}"}
        for name, bounds in found.items()
    ]
    method = (
        f"`python -m experiments.chunker.entities`. Exact matches among the {total:,} noun phrases of "
        f"{len(sentences):,} sentences (Plummer et al. 2015), which mark only visible things, so precision "
        f"is not measured. Nothing was trained or chosen on them. The peer is the `noun_chunks` of "
        f"`en_core_web_sm` {nlp.meta['version']}, which sees the capitals; ours sees lower case."
    )
    measuring.write_table("chunker_entities", "Noun phrases of Flickr30k Entities", method, rows)


if __name__ == "__main__":
    main()
