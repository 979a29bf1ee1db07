"""What each part of the consensus recipe does on Flickr8k's validation split: to scores, and to sense."""

import dataclasses
import itertools

from experiments.consensus_labels import RULE, count_bad, labels_for, sample
from experiments.consensus_runs import columns, consensus_config, evaluated, trained
from experiments.measuring import write_table
from phrasecap_jax.config import fields

LABELLED = 200
CHECKS = ("decoder.unseen_weight", "decoder.skip_weight", "decoder.rival_weight")
READ = {
    "The defaults": {},
    "No grammar": {"decoder.grammar": False},
    "No penalty for unseen runs": {"decoder.unseen_weight": 0},
    "No penalty for skips": {"decoder.skip_weight": 0},
    "No penalty for rivals": {"decoder.rival_weight": 0},
    "None of those three penalties": dict.fromkeys(CHECKS, 0),
}
SCORED = {
    "No penalty for doubt": {"decoder.doubt_weight": 0},
    "No log-probabilities": {"decoder.language_weight": 0, "decoder.grammar_weight": 0},
    "`decoder.count_power=1`": {"decoder.count_power": 1},
    "`decoder.beam_width=10`": {"decoder.beam_width": 10},
    "`decoder.beam_width=100`": {"decoder.beam_width": 100},
}


def main() -> None:
    quick = {"eval.meteor": False, "eval.resamples": 0}
    model, val = trained(consensus_config("siglip", quick), "val")
    results = {
        name: evaluated(dataclasses.replace(model, config=fields.overridden(model.config, changes)), val)
        for name, changes in (READ | SCORED).items()
    }
    results["`model.own_share=0`"] = evaluated(
        *trained(consensus_config("siglip", quick | {"model.own_share": 0}), "val")
    )
    results["The defaults on VGG-16"] = evaluated(*trained(consensus_config("vgg16", quick), "val"))
    read = {name: sample(list(results[name][0].values()), LABELLED) for name in READ}
    labels = labels_for(itertools.chain(*read.values()))
    rows = [
        {
            "Variant": name,
            **columns(scores),
            f"Bad, of {LABELLED}": count_bad(read[name], labels) if name in read else "",
        }
        for name, (_, scores) in results.items()
    ]
    method = (
        "`python -m experiments.consensus_ablation`. Flickr8k's 1,000 validation photos, on which the defaults were "
        f"chosen; SigLIP features, one seed, scores × 100. Every labelled row has the same {LABELLED} random photos. {RULE}"
    )
    write_table("consensus_ablation", "What each part of the consensus recipe does", method, rows)


if __name__ == "__main__":
    main()
