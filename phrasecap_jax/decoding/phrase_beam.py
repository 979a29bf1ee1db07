"""Lebret et al.'s constrained beam search and re-ranking (sections 5.2 and 5.3)."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasecap_jax.decoding.beams import NOTHING, Sentences, best_per_image, in_blocks, spread, top_mask
from phrasecap_jax.decoding.contract import Corpus, Decoder, Judge, refuse_required_words_and_length
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.phrase_model import END, NP, PP, START, TAG_OF_KIND, VP, Transitions
from phrasecap_jax.ngrams import Ngrams
from phrasecap_jax.phrases import Caption, Phrase, Wishes


def mean_phrase_score(
    scores: Float[np.ndarray, "images phrases"], sentences: Sentences
) -> Float[np.ndarray, " sentences"]:
    """Equation 7: (1/l) Σ_{c_j ∈ s} f(c_j, i)."""
    f = scores[sentences.image[:, None], sentences.path]
    return f.mean(axis=1, where=sentences.path != NOTHING, dtype=np.float64)


class PhraseBeam(Decoder):
    """Joins an image's best chunks into NP (VP|PP) NP ... sentences.

    When no sentence survives, constraints go in this order, and the caption names the last to go:
    "threshold" (any transition seen in training will do), "trigrams" (bigrams will do), and "syntax"
    (the caption is the best noun phrase alone).
    """

    extractor: ClassVar[str] = "chunks"

    @staticmethod
    def count(corpus: Corpus) -> dict[str, np.ndarray]:
        return Ngrams.bigrams_and_trigrams(corpus.phrase_ids, len(corpus.phrases))

    def __init__(
        self, phrases: Sequence[Phrase], language_model: Mapping[str, np.ndarray], options: DecoderOptions
    ) -> None:
        self._phrases, self._options = phrases, options
        self.words = sorted({word for phrase in phrases for word in phrase.words})
        tags = np.array([*(TAG_OF_KIND[phrase.kind] for phrase in phrases), END, START])
        self._members = {tag: np.flatnonzero(tags == tag) for tag in (NP, VP, PP)}
        bigrams, trigrams = (Ngrams.from_arrays(language_model, len(phrases), order) for order in (2, 3))
        self._end = trigrams.end
        self._attempts = {
            "": Transitions.build(trigrams, tags, options.min_transition, options.cut),
            "threshold": Transitions.build(trigrams, tags, 0, options.cut),
            "trigrams": Transitions.build(bigrams, tags, 0, options.cut),
        }

    def ranked(
        self, scores: Float[np.ndarray, "images phrases"], wishes: Wishes, judge: Judge | None = None
    ) -> list[list[Caption]]:
        refuse_required_words_and_length(wishes)
        allowed = np.ones(len(self._phrases), bool)
        if banned := set(wishes.banned):
            allowed[:] = [banned.isdisjoint(phrase.words) for phrase in self._phrases]
            scores = np.where(allowed, scores, -np.inf)
        width = self._options.beam_width
        return in_blocks(lambda rows: self._ranked(scores[rows], allowed, wishes.count), len(scores), width)

    def _ranked(
        self, scores: Float[np.ndarray, "images phrases"], allowed: Bool[np.ndarray, " phrases"], count: int
    ) -> list[list[Caption]]:
        predicted = self._predict(scores)
        captions: list[list[Caption]] = [[] for _ in scores]
        waiting = np.arange(len(scores))
        for relaxation, transitions in self._attempts.items():
            sentences = self._rerank(self._search(transitions, predicted, waiting), scores, count)
            for image, path in zip(sentences.image.tolist(), sentences.path.tolist(), strict=True):
                caption = self._caption(path, relaxation)
                if all(caption.words != better.words for better in captions[image]):  # chunked another way
                    captions[image].append(caption)
            waiting = np.setdiff1d(waiting, sentences.image)
        lone = self._members[NP] if len(self._members[NP]) else np.arange(len(self._phrases))
        lone = lone[allowed[lone]]
        for image in waiting.tolist():
            best = lone[np.argsort(-scores[image, lone], kind="stable")[:count]]
            captions[image] = [self._caption([phrase], "syntax") for phrase in best.tolist()]
        return captions

    def _predict(self, scores: Float[np.ndarray, "images phrases"]) -> Bool[np.ndarray, "images symbols"]:
        """What each image's sentences may hold: its top phrases of each type, and the full stop."""
        options = self._options
        tops = {
            NP: options.top_noun_phrases,
            VP: options.top_verb_phrases,
            PP: options.top_prepositional_phrases,
        }
        predicted = np.zeros((len(scores), self._end + 1), bool)
        predicted[:, self._end] = True
        for tag, members in self._members.items():
            predicted[:, members] = top_mask(scores.take(members, axis=1), tops[tag])
        return predicted

    def _search(
        self,
        transitions: Transitions,
        predicted: Bool[np.ndarray, "images symbols"],
        images: Int[np.ndarray, " waiting"],
    ) -> Sentences:
        """Every sentence that the beam reaches the end of, sorted by image. Its value is equation 6's log."""
        options = self._options
        shortest, longest = 2 * options.min_noun_phrases - 1, 2 * options.max_noun_phrases - 1
        beam = Sentences(images, np.full((len(images), longest), NOTHING, np.int32), np.zeros(len(images)))
        onward = np.tile(transitions.opening, (len(images), 1))
        finished = []
        for length in range(longest + 1):
            parent, step = spread(onward[:, 0], onward[:, 1])
            phrase = transitions.phrase[step]
            usable = np.flatnonzero(predicted.take(beam.image[parent] * predicted.shape[1] + phrase))
            parent, step, phrase = parent[usable], step[usable], phrase[usable]
            log_probability = beam.value[parent] + transitions.log_probability[step]

            ends = phrase == self._end
            if length >= shortest:
                finished.append(beam.take(parent[ends])._replace(value=log_probability[ends]))
            if length == longest:
                break
            fresh = ~ends
            for earlier in range(length % 2, length, 2):  # heuristic (ii); noun phrases alternate with others
                fresh &= beam.path[parent, earlier] != phrase
            kept = np.flatnonzero(fresh)
            kept = kept[best_per_image(beam.image[parent[kept]], log_probability[kept], options.beam_width)]
            beam = beam.take(parent[kept])._replace(value=log_probability[kept])
            beam.path[:, length] = phrase[kept]
            onward = transitions.onward.take(step[kept], axis=0)
        sentences = Sentences.joined(*finished)
        return sentences.take(np.argsort(sentences.image, kind="stable"))

    def _rerank(
        self, sentences: Sentences, scores: Float[np.ndarray, "images phrases"], count: int
    ) -> Sentences:
        """Each image's best few by equation 7, in order, among its M likeliest. Ties go to the likelier."""
        rerank = self._options.rerank
        likeliest = max(self._options.rerank_sentences, count) if rerank else count
        sentences = sentences.take(best_per_image(sentences.image, sentences.value, likeliest))
        return sentences.best(count, mean_phrase_score(scores, sentences) if rerank else None)

    def _caption(self, path: Sequence[int], relaxation: str) -> Caption:
        used = tuple(phrase for phrase in path if phrase != NOTHING)
        return Caption(
            tuple(word for phrase in used for word in self._phrases[phrase].words), used, relaxation
        )
