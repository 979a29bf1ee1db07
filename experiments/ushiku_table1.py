"""Table 1 of Ushiku et al.: captions for PASCAL Sentence, decoded from the references' own phrases."""

import collections
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from experiments import measuring
from phrasecap_jax.data.dataset import Example
from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.decoding.multistack import MultiStack
from phrasecap_jax.decoding.options import DecoderOptions
from phrasecap_jax.decoding.word_model import count_words
from phrasecap_jax.metrics.scores import References, score_captions
from phrasecap_jax.phrases import Phrase
from phrasecap_jax.text.word_pairs import word_pairs
from phrasecap_jax.tokens import tokenize

SPLITS = 5
GRID = list(itertools.product((0.5, 1.0, 2.0, 3.0), (0.1, 0.5, 0.9)))  # σ0 and the trigram's weight
CRITERIA = {"BLEU-4": "bleu4", "NIST": "nist"}
PAPER = {"BLEU-1": "82", "BLEU-2": "71", "BLEU-3": "56", "BLEU-4": "42", "NIST": "7.64"}


def phrases_of(example: Example) -> set[Phrase]:
    return {
        pair for tokens in tokenize(example.captions) for pair in word_pairs(tokens, stop_word_filter=True)
    }


class Oracle:
    """Phrases and a language model from `train`; each held-out image "estimates" those in its captions."""

    def __init__(self, train: Sequence[Example], held_out: Sequence[Example], min_images: int) -> None:
        images = collections.Counter(phrase for example in train for phrase in phrases_of(example))
        self.phrases = sorted(phrase for phrase, count in images.items() if count >= min_images)
        self.language_model = count_words(tokenize([c for example in train for c in example.captions]))
        present = [[phrase in own for phrase in self.phrases] for own in map(phrases_of, held_out)]
        self.scores = np.where(present, 0, -np.inf)
        self.references = References([example.captions for example in held_out])

    def score(self, setting: tuple[float, float]) -> dict[str, Any]:
        options = DecoderOptions(
            estimated_phrases=len(self.phrases), length_deviation=setting[0], trigram_weight=setting[1]
        )
        captions = MultiStack(self.phrases, self.language_model, options).decode(self.scores)
        return score_captions([" ".join(caption.words) for caption in captions], self.references)


def run_split(seed: int, min_images: int) -> dict[str, dict[str, Any]]:
    path = measuring.data_folder() / "pascal_sentence"
    splits = read_dataset("pascal_sentence", ReadOptions(path=str(path), split_seed=seed)).splits
    validation = Oracle(splits["train"], splits["val"], min_images)
    trials = {setting: validation.score(setting) for setting in GRID}
    test = Oracle(splits["train"] + splits["val"], splits["test"], min_images)
    chosen = {
        name: max((trials[setting][key], setting) for setting in GRID)[1] for name, key in CRITERIA.items()
    }
    return {name: test.score(setting) for name, setting in chosen.items()}


def summarise(runs: Sequence[dict[str, Any]]) -> dict[str, str]:
    bleu = 100 * np.array([[run[f"bleu{n}"] for run in runs] for n in (1, 2, 3, 4)])
    return {f"BLEU-{n}": f"{row.mean():.1f} ± {row.std(ddof=1):.1f}" for n, row in enumerate(bleu, 1)} | {
        "NIST": f"{np.mean([run['nist'] for run in runs]):.2f}",
        "Words": f"{np.mean([run['mean_length'] for run in runs]):.1f}",
    }


def main() -> None:
    rows: list[dict[str, Any]] = [{"Phrase set": "The paper's Table 1", "Chosen by": ""} | PAPER]
    for label, min_images in (("Every training pair", 1), ("Pairs of ten images or more", 10)):
        runs = [run_split(seed, min_images) for seed in range(SPLITS)]
        rows += (
            {"Phrase set": label, "Chosen by": name} | summarise([run[name] for run in runs])
            for name in CRITERIA
        )
    measuring.write_table(
        "ushiku_table1",
        "Captions from oracle phrases on PASCAL Sentence",
        "`python -m experiments.ushiku_table1`. Mean and standard deviation over five random splits into 900 "
        "training and 100 test images. An image's oracle phrases are the filtered word pairs of its own "
        "captions that are in the phrase set; the phrase set and the language model come from training "
        "captions only. In each split, `length_deviation` and `trigram_weight` are chosen on 100 training "
        "images held out for the purpose. BLEU (with its brevity penalty) prefers shorter captions than NIST "
        "does, so each criterion has a row. The paper does not say whether its threshold of ten images "
        "applies to oracle phrases.",
        rows,
    )


if __name__ == "__main__":
    main()
