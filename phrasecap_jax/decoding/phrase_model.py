"""Lebret et al.'s language model over phrases (section 5.1), as a graph for the beam search to walk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phrasecap_jax.ngrams import Ngrams

TAGS = NP, VP, PP, END, START = range(5)
TAG_OF_KIND = {"NP": NP, "VP": VP, "PP": PP}

# Figure 4: MAY_FOLLOW[a, b] says whether tag b may come after tag a.
MAY_FOLLOW = np.zeros((len(TAGS), len(TAGS)), bool)
MAY_FOLLOW[[START, VP, PP], NP] = True
MAY_FOLLOW[NP, [VP, PP, END]] = True


def transition_factors(
    ngrams: Ngrams, tags: Int[np.ndarray, " symbols"]
) -> tuple[Float[np.ndarray, " ngrams"], Float[np.ndarray, " ngrams"]]:
    """Equation 6's P(c_j | t_j, c_{j-2}, c_{j-1}) and P(t_j | c_{j-2}, c_{j-1}), by counting."""
    context_and_tag = ngrams.totals(ngrams.contexts * len(TAGS) + tags[ngrams.last])
    return ngrams.counts / context_and_tag, context_and_tag / ngrams.totals(ngrams.contexts)


class Transitions(NamedTuple):
    """The transitions that heuristics (i) and (iii) allow. Those out of one context lie side by side."""

    phrase: Int[np.ndarray, " transitions"]
    log_probability: Float[np.ndarray, " transitions"]
    onward: Int[np.ndarray, "transitions 2"]  # the range of transitions that can come next
    opening: Int[np.ndarray, " 2"]  # the range of those that start a sentence

    @classmethod
    def build(cls, ngrams: Ngrams, tags: Int[np.ndarray, " symbols"], least: float, cut: str) -> Transitions:
        phrase_given_tag, tag = transition_factors(ngrams, tags)
        probability = phrase_given_tag * tag
        tested = probability if cut == "product" else np.minimum(phrase_given_tag, tag)
        likely = tested >= least * (1 - 1e-12)  # one in a hundred is not below 0.01, however it rounds
        allowed = likely & MAY_FOLLOW[tags[ngrams.contexts % ngrams.base], tags[ngrams.last]]

        contexts = ngrams.contexts[allowed]
        padding = sum(ngrams.start * ngrams.base**place for place in range(ngrams.order - 1))
        return cls(
            ngrams.last[allowed],
            np.log(probability[allowed]),
            np.searchsorted(contexts, ngrams.tails[allowed, None] + [0, 1]),
            np.searchsorted(contexts, [padding, padding + 1]),
        )
