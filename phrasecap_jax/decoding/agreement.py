"""The consensus recipe's decoder: beam search for the sentence expected to agree most with people's."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.decoding.beams import Finished, Sentences, best_per_image, in_blocks, top_mask
from phrasecap_jax.decoding.clashes import Clashes
from phrasecap_jax.decoding.contract import Corpus, Decoder, Judge
from phrasecap_jax.decoding.expected_cider import ExpectedCider
from phrasecap_jax.decoding.goal import Goal
from phrasecap_jax.decoding.grammar import Grammar, class_count
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.decoding.objective import Beam, Objective
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.seen_runs import SeenRuns
from phrasecap_jax.phrases import Caption, Phrase, Ragged, Wishes, owners

PAIRS_A_BRANCH = 60  # about one in so many of an image's pairs can follow a given sentence
SHORT_CAPTION = 15  # words


class Agreement(Decoder):
    """Maximises the `Objective`, given log counts.

    A sentence is a chain of the image's likeliest word pairs that the grammar allows. If there is none, any
    chain of known pairs will do (the relaxation "grammar"), and failing that the likeliest word ("sentence").
    """

    extractor: ClassVar[str] = "ngrams"
    gives_values: ClassVar[bool] = True

    @staticmethod
    def count(corpus: Corpus) -> dict[str, np.ndarray]:
        index, image = NgramIndex(corpus.phrases), owners(corpus.captions_per_image)
        coded = index.coded(corpus.sentences)
        return (
            ExpectedCider.learn(corpus.phrase_ids, coded.lengths, index, image)._asdict()
            | Grammar.learn(coded, index, class_count(len(coded)))._asdict()
            | SeenRuns.learn(coded, index)
            | Clashes.learn(coded, index, image)._asdict()
        )

    def __init__(
        self, phrases: Sequence[Phrase], language_model: Mapping[str, np.ndarray], options: DecoderOptions
    ) -> None:
        self._options, self._index = options, NgramIndex(phrases)
        self.words = self._index.words
        self._objective = Objective(self._index, language_model, options)
        free = Grammar.free(len(self.words))
        grammar = Grammar(*(language_model[name] for name in Grammar._fields)) if options.grammar else free
        # A long caption has more pairs but still one start and one end, which would drop out of the top pairs.
        stretch = max(language_model["mean_length"] / SHORT_CAPTION, 1)
        self._head_start = np.float32(np.log(stretch)) * self._index.has_mark[self._index.pairs]
        self._attempts = {"": (grammar, options.top_pairs), "grammar": (free, len(self._index.pairs))}

    def ranked(
        self, scores: Float[np.ndarray, "images phrases"], wishes: Wishes, judge: Judge | None = None
    ) -> list[list[Caption]]:
        index, goal = self._index, Goal.of(wishes, self._index)
        ranked: list[list[Caption]] = [[] for _ in scores]
        waiting = np.arange(len(scores))
        for relaxation in self._attempts:
            found = self._attempt(scores, waiting, goal, relaxation, judge)
            for image, captions in zip(waiting.tolist(), found, strict=True):
                ranked[image] = captions
            waiting = waiting[[not captions for captions in found]]
        if not (goal.required or goal.length > 1):
            for image in waiting.tolist():
                word = int(index.real_words[goal.applied_to(scores[[image]])[0, index.real_words].argmax()])
                ranked[image] = (
                    [] if word in goal.banned else [Caption((self.words[word],), (word,), "sentence")]
                )
        return ranked

    def _attempt(
        self,
        scores: Float[np.ndarray, "images phrases"],
        images: Int[np.ndarray, " waiting"],
        goal: Goal,
        relaxation: str,
        judge: Judge | None,
    ) -> list[list[Caption]]:
        index, options, (grammar, top_pairs) = self._index, self._options, self._attempts[relaxation]
        count = max(goal.count, options.candidates) if judge else goal.count

        def search(block: slice) -> list[list[Caption]]:
            own = images[block]
            found = self._search(goal.applied_to(scores[own]), goal, count, grammar, top_pairs)
            merit = found.value + judge(own[found.image], index.short_phrases(found.path)) if judge else None
            return [
                [index.caption(words)._replace(relaxation=relaxation, value=value) for words, value in best]
                for best in found.best(goal.count, merit).by_image(len(own))
            ]

        branches = max(min(top_pairs, len(index.pairs)) // PAIRS_A_BRANCH, 1)
        return in_blocks(search, len(images), options.beam_width * (1 + len(goal.required)) * branches)

    def _search(
        self,
        scores: Float[np.ndarray, "images phrases"],
        goal: Goal,
        count: int,
        grammar: Grammar,
        top_pairs: int,
    ) -> Sentences:
        index, objective, longest = self._index, self._objective, goal.length or self._objective.longest
        pairs = self._top_pairs(scores, top_pairs)
        beam, finished = Beam.opening(len(scores), index), Finished(len(scores), count, longest)
        for length in range(longest + 1):
            following = pairs.take(beam.image * len(index.words) + beam.words[-1])
            parent, pair, word = following.owners, following.values, index.last.take(following.values)
            ends, is_allowed = word == index.end, grammar.allows(beam.state.take(parent), word)
            if length < max(goal.length, 1):
                is_allowed &= ~ends
            if length == longest:
                is_allowed &= ends
            if not len(allowed := np.flatnonzero(is_allowed)):
                break
            beam = objective.extend(beam.take(parent.take(allowed)), pair.take(allowed), scores, grammar)

            ends, lacking = ends.take(allowed), goal.lacking(beam.words)
            if len(complete := np.flatnonzero(ends & (lacking == 0))):
                ended = beam.take(complete)
                finished.add(
                    Sentences(ended.image, ended.words[1:-1].T, objective.final(ended, goal.length > 0))
                )
            value = objective.so_far(beam)
            going = np.flatnonzero(~ends & (value > -np.inf))
            # Sentences compete only with those that lack as many required words.
            group = beam.image * (1 + len(goal.required)) + lacking
            going = going[np.argsort(group[going], kind="stable")] if goal.required else going
            beam = beam.take(going[best_per_image(group[going], value[going], self._options.beam_width)])
        return finished.sentences

    def _top_pairs(self, scores: Float[np.ndarray, "images phrases"], count: int) -> Ragged:
        """List image · words + word holds those of the image's likeliest pairs that start with the word."""
        index, words = self._index, len(self.words)
        top = np.flatnonzero(top_mask(scores.take(index.pairs, axis=1) + self._head_start, count))
        image, place = np.unravel_index(top, (len(scores), len(index.pairs)))
        pairs = index.pairs[place]
        sizes = np.bincount(image * words + index.context[pairs] + 1, minlength=len(scores) * words + 1)
        return Ragged(pairs, sizes.cumsum())
