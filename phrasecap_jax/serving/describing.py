"""From features to what a user is told: captions as a person writes them, their phrases and a confidence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Float

from phrasecap_jax.described import Description, Failure, ScoredPhrase
from phrasecap_jax.errors import UserError
from phrasecap_jax.ngrams import END_WORD, START_WORD
from phrasecap_jax.phrases import Caption, Phrase, Wishes
from phrasecap_jax.pipeline.confidence import familiarity_by_sentences, promise
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.sketches import sketch
from phrasecap_jax.serving.wishing import ranked_as_wished


def describe_block(
    model: Model,
    names: Sequence[str],
    x: Float[np.ndarray, "images size"],
    wishes: Wishes,
    support: int = 0,
) -> list[Description | Failure]:
    """For a block of images. Only wishes can cause a Failure. `support` is the most photos for a phrase."""
    scores, phrases, write = model.scores(x), model.language.phrases, model.language.spelling.write
    supporters, familiarity = _supporters(model, x, support), _familiarity(model, x)
    results: list[Description | Failure] = []
    for image, captions in enumerate(ranked_as_wished(model, x, scores, wishes)):
        if not captions:
            results.append(Failure(names[image], "no sentence that the model can form meets the wishes"))
            continue
        (text, spans), scored = write(captions[0].words), []
        for phrase, first, last in _places(captions[0], phrases):
            start, stop, score = spans[first][0], spans[last][1], float(scores[image, phrase])
            scored.append(ScoredPhrase(text[start:stop], score, start, stop, supporters(image, phrase)))
        confidence = None if familiarity is None else promise(captions[0].value) * float(familiarity[image])
        alternatives = tuple(write(caption.words)[0] for caption in captions[1:])
        results.append(Description(names[image], text, tuple(scored), confidence, alternatives))
    return results


def _supporters(
    model: Model, x: Float[np.ndarray, "images size"], most: int
) -> Callable[[int, int], tuple[str, ...]]:
    """From an image and a phrase to training photos."""
    if not most:
        return lambda image, phrase: ()
    if (support := model.support) is None:
        raise UserError(
            f"{model.workdir} holds no training photos to explain a caption by. An export has none, nor has "
            "a model trained on sentences alone."
        )
    likeness = support.likeness(x)
    return lambda image, phrase: support.nearest(likeness[image], phrase, most)


def _familiarity(model: Model, x: Float[np.ndarray, "images size"]) -> Float[np.ndarray, " images"] | None:
    """None where the decoder does not say how good it expects its captions to be."""
    if not model.decoder.gives_values:
        return None
    if model.meanings and model.memory:
        return familiarity_by_sentences(model.meanings.of_photos(sketch(x)) @ model.memory.keys.T)
    return model.familiarity.of(x) if model.familiarity else np.ones(len(x))


def _places(caption: Caption, phrases: Sequence[Phrase]) -> Iterator[tuple[int, int, int]]:
    """Each phrase of the caption, with its first and last word. Each starts and ends after the one before."""
    marked, start, stop = (START_WORD, *caption.words, END_WORD), -1, 0
    for phrase in caption.phrases:
        size = len(words := phrases[phrase].words)
        starts = range(max(start, stop - size) + 1, len(marked))
        start = next(place for place in starts if marked[place : place + size] == words)
        stop = start + size
        if (first := max(start - 1, 0)) <= (last := min(stop - 2, len(caption.words) - 1)):
            yield phrase, first, last
