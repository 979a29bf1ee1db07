"""Both papers' recipes on Flickr8k's test split, from photos, beside the papers' figures and the peers."""

import json

from experiments.flickr8k import bleu, config_for, percent, scores_of
from experiments.measuring import data_folder, write_table
from phrasecap_jax.data.caption_files import read_references
from phrasecap_jax.metrics.scores import score_captions

SYSTEMS = {
    "`lebret`, VGG-16": ("lebret", {}),
    "`lebret`, VGG-16, `decoder.min_noun_phrases=3`": ("lebret", {"decoder.min_noun_phrases": 3}),
    "`cosmos`, VGG-16": ("cosmos", {}),
    "`cosmos`, Fisher vectors, `phrases.min_image_share=0.01`": (
        "cosmos",
        {"features.encoder": "fisher", "phrases.min_image_share": 0.01},
    ),
}
PEERS = {"LSTM, VGG-16": "lstm_vgg16", "Nearest neighbour, VGG-16": "nearest_neighbour_vgg16"}
PAPERS = [
    {
        "System": "Lebret et al. on Flickr30k",
        "BLEU, no penalty": "60 / 37 / 22 / 14",
        "Phrase recall": "44.9",
    },
    {"System": "Ushiku et al. on PASCAL Sentence", "BLEU 1 to 4": "56 / 33 / 19 / 11"},
]


def main() -> None:
    scores = {name: scores_of(config_for(*system), "test") for name, system in SYSTEMS.items()}
    references = read_references(data_folder() / "flickr8k" / "Flickr8k.token.txt")
    for name, file in PEERS.items():
        output = json.loads((data_folder().parent / "peers" / "outputs" / f"{file}.json").read_text())
        said, wanted = [row["caption"] for row in output], [references[row["image_id"]] for row in output]
        scores[name] = score_captions(said, wanted, meteor=True, resamples=1000)
    rows = [
        {
            "System": name,
            "BLEU 1 to 4": bleu(own),
            "BLEU, no penalty": bleu(own, "_no_penalty"),
            "METEOR": percent(own, "meteor"),
            "ROUGE-L": percent(own, "rouge_l"),
            "CIDEr": "{} ({:.1f} to {:.1f})".format(
                percent(own, "cider"), *(100 * x for x in own["intervals"]["cider"])
            ),
            "Phrase recall": percent(own, "phrase_recall"),
            "Words": f"{own['mean_length']:.1f}",
            "Distinct": percent(own, "distinct"),
            "New": percent(own, "new"),
            "Relaxed": sum(own["relaxed"].values()) if "relaxed" in own else "",
        }
        for name, own in scores.items()
    ]
    method = (
        "`python -m experiments.flickr8k_quality`. The 1,000 test photos, scores × 100, with a 95% bootstrap interval "
        "for CIDEr. Settings were chosen on validation. Relaxed counts the captions that needed a constraint "
        "dropped. Neither paper reports Flickr8k, so their rows are the nearest figures that they give."
    )
    write_table("flickr8k_quality", "Caption quality on Flickr8k", method, [*rows, *PAPERS])


if __name__ == "__main__":
    main()
