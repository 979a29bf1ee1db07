"""Scoring 5,000 images beside pycocoevalcap. Needs Java: python -m experiments.speed.metrics"""

from experiments import measuring
from experiments.metrics_parity import coco_output
from experiments.official_metrics import official_scores
from experiments.speed import figures
from phrasecap_jax.metrics.scores import References, score_captions

PEER = "pycocoevalcap 1.2: tokens, BLEU, ROUGE-L, CIDEr-D"


def main() -> None:
    captions, references = coco_output(measuring.data_folder(), "dai2017")
    prepared = References(references)
    seconds = measuring.best_seconds(
        {
            PEER: lambda: official_scores(captions, references),
            "`score_captions`: the same, and NIST": lambda: score_captions(captions, references),
            "`score_captions` with 1,000 resamples": lambda: score_captions(
                captions, references, resamples=1000
            ),
            "`References(...).cider`": lambda: References(references).cider(captions),
            "`cider` on references already prepared": lambda: prepared.cider(captions),
        }
    )
    figures.write(
        "metrics",
        "Metrics",
        "One system's captions for COCO's 5,000 test images, from raw "
        "text in memory to scores, without METEOR. Python's imports are not timed; starting the peer's Java "
        "tokenizer is. Best of three.",
        [
            {"Scorer": name, "Seconds": f"{time:.3f}", "Speed-up": f"{seconds[PEER] / time:.1f}×"}
            for name, time in seconds.items()
        ],
    )


if __name__ == "__main__":
    main()
