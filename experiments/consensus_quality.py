"""The consensus recipe on Flickr8k's test split, beside the stored captions of an LSTM and of retrieval."""

import itertools

from experiments.consensus_labels import RULE, count_bad, labels_for, sample
from experiments.consensus_runs import ENCODERS, columns, consensus_config, evaluated, read_captions, trained
from experiments.flickr8k import percent
from experiments.measuring import data_folder, write_table
from phrasecap_jax.metrics.scores import score_captions

LABELLED = 200
PEERS = {"nearest_neighbour": "Nearest neighbour", "lstm": "LSTM"}


def main() -> None:
    said, scores = {}, {}
    for encoder, features in ENCODERS.items():
        model, test = trained(consensus_config(encoder), "test")
        for peer, system in PEERS.items():
            stored = read_captions(data_folder().parent / "peers" / "outputs" / f"{peer}_{encoder}.json")
            said[system, features] = captions = [stored[example.id] for example in test.split.examples]
            scores[system, features] = score_captions(
                captions,
                test.references,
                training_captions=model.trained_on("captions"),
                meteor=True,
                resamples=1000,
            )
        ours, scores["`consensus`", features] = evaluated(model, test)
        said["`consensus`", features] = list(ours.values())

    read = {
        key: sample(said[key], LABELLED)
        for key in itertools.product(("LSTM", "`consensus`"), ENCODERS.values())
    }
    labels = labels_for(itertools.chain(*read.values()))
    rows = [
        {
            "System": key[0],
            "Features": key[1],
            "BLEU-1": percent(own, "bleu1"),
            "METEOR": percent(own, "meteor"),
            "ROUGE-L": percent(own, "rouge_l"),
            **columns(own),
            "CIDEr": "{:.1f} ({:.1f} to {:.1f})".format(
                *(100 * x for x in (own["cider"], *own["intervals"]["cider"]))
            ),
            "New": percent(own, "new"),
            f"Bad, of {LABELLED}": count_bad(read[key], labels) if key in read else "",
        }
        for key, own in scores.items()
    ]
    method = (
        "`python -m experiments.consensus_quality`. The 1,000 test photos, one seed, scores × 100, with a 95% bootstrap "
        "interval for CIDEr. Settings were chosen on validation. All systems start from the same stored features. "
        f"Every labelled row has the same {LABELLED} random photos. {RULE}"
    )
    write_table("consensus_quality", "The consensus recipe on Flickr8k", method, rows)


if __name__ == "__main__":
    main()
