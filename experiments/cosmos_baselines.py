"""CoSMoS beside its baselines and the bilinear model, all on the same word pairs and VGG-16 features."""

from typing import Any

from experiments.flickr8k import bleu, config_for, percent, scores_of
from experiments.measuring import write_table
from phrasecap_jax.errors import UserError

WSABIE = {"model.similarity": False, "model.sharing": False}
RATES = (4.0, 16.0, 64.0)
SCORERS: dict[str, tuple[dict[str, Any], tuple[float, ...]]] = {
    "CoSMoS": ({}, RATES),
    "Similarity only (nearest class mean)": ({"model.classifiers": False}, RATES),
    "Model only (WSABIE's scorer)": (WSABIE, RATES),
    "No sharing": ({"model.sharing": False}, RATES),
    "Full-rank linear": (WSABIE | {"model.subspace": False}, RATES),
    "CoSMoS without jitter": ({"model.selection_jitter": 0.0}, RATES),
    "Bilinear (Lebret et al.)": ({"model.scorer": "bilinear"}, (0.003, 0.01, 0.03)),
}
SHARED = {"phrases.min_image_share": 0.01, "train.checkpoints": 2, "eval.meteor": False}


def main() -> None:
    rows = []
    for name, (settings, rates) in SCORERS.items():
        configs = {
            rate: config_for("cosmos", SHARED | settings | {"train.learning_rate": rate}) for rate in rates
        }
        validation = {}
        for rate, config in configs.items():
            try:
                validation[rate] = scores_of(config, "val")["phrase_mean_average_precision"]
            except UserError as diverged:
                print(diverged)
        rate = max(validation, key=validation.__getitem__)
        scores = scores_of(configs[rate], "test")
        rows.append(
            {
                "Scorer": name,
                "Learning rate": f"{rate:g}",
                "Precision at 10": percent(scores, "phrase_precision_at_10"),
                "Recall at 10": percent(scores, "phrase_recall_at_10"),
                "Mean average precision": percent(scores, "phrase_mean_average_precision"),
                "BLEU 1 to 4": bleu(scores),
                "CIDEr": percent(scores, "cider"),
            }
        )
    method = (
        "`python -m experiments.cosmos_baselines`. Flickr8k's test split, VGG-16, one seed, scores × 100. The paper's "
        f"threshold of 1% of the images leaves {scores['trained_on']['phrases']} word pairs. Each scorer's learning rate "
        "is the best of three by mean average precision on validation."
    )
    write_table("cosmos_baselines", "CoSMoS and its baselines", method, rows)


if __name__ == "__main__":
    main()
