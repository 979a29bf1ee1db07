"""Ushiku et al.'s phrases (section 4.1): two words in a row, through the Stop Word Filter."""

import itertools
from collections.abc import Sequence

from phrasecap_jax.ngrams import END_WORD
from phrasecap_jax.phrases import Phrase
from phrasecap_jax.tokens import is_punctuation

# The closed word classes of English. Numbers and colours say something about a photo, so they are not here.
_STOP_WORDS_BY_CLASS = {
    "determiners": "a an the this that these those some any each every either neither no another other such",
    "pronouns": "i me my we us our you your he him his she her hers it its they them their theirs himself "
    "herself itself themselves who whom whose which what there here",
    "auxiliaries": "am is are was were be been being has have had having do does did can could will would "
    "shall should may might must 's 're 'm 've 'd 'll n't",
    "prepositions": "about above across after against along among around as at before behind below beneath "
    "beside between by down during for from in inside into near of off on onto out outside over through to "
    "toward towards under underneath up upon with within without",
    "conjunctions": "and or but nor so if than then because while whilst when where",
    "adverbs": "not very too also just only",
}
STOP_WORDS = frozenset([END_WORD, *" ".join(_STOP_WORDS_BY_CLASS.values()).split()])


def word_pairs(tokens: Sequence[str], stop_word_filter: bool) -> list[Phrase]:
    """The sentence's pairs in order, without punctuation, and with the sentence end as a last word.

    The Stop Word Filter keeps the pairs that have at most one stop word.
    """
    return [
        Phrase(pair, "pair")
        for pair in itertools.pairwise([*itertools.filterfalse(is_punctuation, tokens), END_WORD])
        if not (stop_word_filter and STOP_WORDS.issuperset(pair))
    ]
