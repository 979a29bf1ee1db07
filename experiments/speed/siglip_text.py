"""A vector for each of Flickr8k's 30,000 training captions: by transformers, and by a sample and regression."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import torch
import transformers

from experiments.measuring import best_seconds, hardware
from experiments.setting import Setting
from experiments.speed import figures
from phrasecap_jax.decoding.ngram_index import NgramIndex
from phrasecap_jax.models import meaning_regression as meanings
from phrasecap_jax.pipeline.language import learn_language
from phrasecap_jax.pipeline.splits import read_data
from phrasecap_jax.text.covering import covering_sample
from phrasecap_jax.vision import encoders

TIMED = 64  # captions; each is padded to the same length, so each takes as long
OPTIONS = encoders.EncoderOptions("siglip")


def transformers_tower(precision: str) -> Callable[[Sequence[str]], np.ndarray]:
    path = encoders.tokenizer_file(OPTIONS)
    tokenize = transformers.SiglipTokenizer(str(path))
    model = transformers.SiglipTextModel.from_pretrained(
        path.parent, config=transformers.SiglipTextConfig(), dtype=getattr(torch, precision)
    )

    @torch.inference_mode()
    def encode(texts: Sequence[str]) -> np.ndarray:
        tokens = tokenize(texts, padding="max_length", truncation=True, return_tensors="pt").input_ids
        return torch.cat([model(batch).pooler_output for batch in tokens.split(32)]).float().numpy()

    return encode


def main() -> None:
    transformers.logging.set_verbosity_error()
    config = Setting().config("consensus_best")
    examples = read_data(config).splits["train"]
    texts, language = [c for example in examples for c in example.captions], learn_language(config, examples)
    index, size = NgramIndex(language.phrases), config.model.encoded_captions
    sentences = index.sentences(language.image_phrases)
    stand_ins = np.random.default_rng(0).standard_normal(
        (size, encoders.describe(OPTIONS).feature_size), np.float32
    )

    def infer() -> np.ndarray:
        sample = covering_sample(texts, index.words_of(sentences), size)
        seen = meanings.Seen(sentences.take(sample), stand_ins)
        return meanings.from_texts(seen, meanings.phrase_weights(sentences, index.order)).of_sentences(
            sentences
        )

    has_bf16 = "bf16" in hardware()  # without the unit, bfloat16 is the slower
    theirs = f"transformers, {(precision := 'bfloat16' if has_bf16 else 'float32')}"
    towers = {theirs: transformers_tower(precision), "Ours, float32": encoders.load_text_encoder(OPTIONS)}
    seconds = best_seconds(
        {name: functools.partial(run, texts[:TIMED]) for name, run in towers.items()} | {"": infer}
    )
    rates = {name: TIMED / seconds[name] for name in towers}
    totals = {f"{name}, every caption": len(texts) / rate for name, rate in rates.items()}
    totals[f"Ours, {size:,} and regression"] = size / rates["Ours, float32"] + seconds[""]
    rows = [
        {
            "Way": name,
            "Captions/s": f"{len(texts) / own:.0f}",
            "× transformers": f"{len(texts) / rates[theirs] / own:.2f}",
        }
        for name, own in totals.items()
    ]
    method = (
        f"Each tower is timed on {TIMED} captions, best of "
        f"three, and scaled to the {len(texts):,}; transformers runs in the precision that is faster on this CPU. "
        f"The regression is timed whole ({seconds['']:.1f} s). It approximates the tower: "
        "[sentences alone](../experiments/results/consensus_quality.md) are scored with it."
    )
    figures.write("siglip.text", "SigLIP's text tower", method, rows)


if __name__ == "__main__":
    main()
