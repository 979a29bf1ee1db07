"""Our tokens and scores beside pycocoevalcap's. Needs Java: python -m experiments.metrics_parity"""

import collections
import gzip
import itertools
import json
import pathlib
import re
import statistics
from typing import Any

from experiments import measuring
from experiments.official_metrics import official_scores, official_words
from phrasecap_jax import tokens
from phrasecap_jax.chunker.tagger import Tagger
from phrasecap_jax.metrics.scores import score_captions
from phrasecap_jax.text.chunks import chunk_phrases

Output = tuple[list[str], list[list[str]]]  # one caption an image, and its references
TABLE_3 = {"NP": 38.14, "VP": 20.61, "PP": 81.70}  # Lebret et al. 2015, Flickr30k
COMMAND = "`python -m experiments.metrics_parity`."


def coco_output(data: pathlib.Path, system: str) -> Output:
    references = collections.defaultdict(list)
    for row in _json(data / "coco/karpathy_test_references.json.gz")["annotations"]:
        references[row["image_id"]].append(row["caption"])
    captions = {row["image_id"]: row["caption"] for row in _json(data / f"coco/results_{system}.json.gz")}
    return [captions[image] for image in references], list(references.values())


def flickr30k_person(data: pathlib.Path) -> Output:
    """One person's captions of the test images against the other four's."""
    images = _json(data / "flickr30k/dataset_flickr30k.json.gz")["images"]
    groups = [[s["raw"] for s in image["sentences"]] for image in images if image["split"] == "test"]
    return [group.pop(i % len(group)) for i, group in enumerate(groups)], groups


def all_captions(data: pathlib.Path) -> dict[str, list[str]]:
    coco = [_json(data / f"coco/{name}.json.gz") for name in ("captions_subset", "karpathy_test_references")]
    flickr30k = _json(data / "flickr30k/dataset_flickr30k.json.gz")["images"]
    iapr_rows = _text(data / "iapr_tc12/cleaned_captions.txt.gz").splitlines()[1:]
    return {
        "COCO": [row["caption"] for file in coco for row in file["annotations"]],
        "COCO systems": [
            row["caption"] for path in sorted(data.glob("coco/results_*")) for row in _json(path)
        ],
        "Flickr8k": re.findall(r"\t(.*)", _text(data / "flickr8k/Flickr8k.token.txt")),
        "Flickr30k": [sentence["raw"] for image in flickr30k for sentence in image["sentences"]],
        "PASCAL Sentence": re.findall(r"<tr><td>(.*)</td></tr>", _text(data / "pascal_sentence/index.html")),
        "IAPR TC-12": [row.partition("*")[2] for row in iapr_rows],
        "SBU": _text(data / "sbu/captions_sample.txt").splitlines(),
    }


def _text(path: pathlib.Path) -> str:
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def _json(path: pathlib.Path) -> Any:
    return json.loads(_text(path))


def compare_tokens(data: pathlib.Path) -> None:
    sets = all_captions(data)
    counts = {}
    for (name, captions), lines in zip(
        sets.items(), official_words(list(sets.values())).values(), strict=True
    ):
        pairs = zip(tokens.words(captions), lines, strict=True)
        counts[name] = len(captions), sum(ours != theirs.split() for ours, theirs in pairs)
    counts["All"] = sum(n for n, _ in counts.values()), sum(wrong for _, wrong in counts.values())
    measuring.write_table(
        "tokens_parity",
        "Tokens beside the Stanford tokenizer's",
        f"{COMMAND} A caption differs unless `tokens.words` gives exactly pycocoevalcap 1.2's words for it. "
        "The rules were checked against these same captions as they were written.",
        [
            {"Set": name, "Captions": f"{n:,}", "Differ": wrong, "Same": f"{1 - wrong / n:.4%}"}
            for name, (n, wrong) in counts.items()
        ],
    )


def compare_scores(data: pathlib.Path) -> None:
    published = _json(data / "coco/official_scores.json")
    rows = []
    for system in ("vinyals2017", "dai2017"):
        rows.append(
            _row(f"COCO, {system}", coco_output(data, system), published[f"results_{system}.json.gz"])
        )
    person = flickr30k_person(data)
    rows.append(_row("Flickr30k, one person against four", person, official_scores(*person, meteor=True)))
    measuring.write_table(
        "metrics_parity",
        "Scores beside pycocoevalcap's",
        f"{COMMAND} Our scores from raw text, and the largest difference of any from pycocoevalcap 1.2's. "
        "Its scores for the two COCO systems are read from the data folder; the last row runs it.",
        rows,
    )


def _row(name: str, output: Output, theirs: dict[str, float]) -> dict[str, str]:
    ours = score_captions(*output, meteor=True)
    gap = max(abs(ours[key] - score) for key, score in theirs.items())
    shown = {key: f"{ours[key]:.4f}" for key in theirs}
    return {"Output": name, "Images": f"{ours['images']:,}", **shown, "Largest difference": f"{gap:.0e}"}


def compare_recall_readings(data: pathlib.Path) -> None:
    """Table 3's total is the mean of its rows, weighted by how many phrases of each kind were counted."""
    images = _json(data / "flickr30k/dataset_flickr30k.json.gz")["images"]
    sentences = tokens.tokenize([sentence["raw"] for image in images for sentence in image["sentences"]])
    chunked = map(chunk_phrases, sentences, Tagger.load().chunk(sentences))
    splits = collections.defaultdict(list)
    for image in images:
        phrases = [phrase for _ in image["sentences"] for phrase in next(chunked)]
        splits[image["split"]].append([phrase for phrase in phrases if phrase.kind in TABLE_3])
    uses = collections.Counter(itertools.chain.from_iterable(splits["train"]))
    rows = []
    for once, fewest_uses in itertools.product((False, True), (10, 0)):
        counted = (phrase for image in splits["val"] for phrase in (set(image) if once else image))
        total = statistics.mean(TABLE_3[phrase.kind] for phrase in counted if uses[phrase] >= fewest_uses)
        rows.append(
            {
                "A repeated phrase counts": "once an image" if once else "each time",
                "Phrases outside the set": "left out" if fewest_uses else "counted",
                "Implied total": f"{total:.2f}",
            }
        )
    measuring.write_table(
        "recall_readings",
        "Four readings of Lebret's phrase recall",
        f"{COMMAND} The total that Table 3's Flickr30k recalls of NPs, VPs and PPs imply, given the mix of "
        "kinds that our chunker finds in the validation captions. The paper's total is 44.92.",
        rows,
    )


if __name__ == "__main__":
    compare_tokens(measuring.data_folder())
    compare_scores(measuring.data_folder())
    compare_recall_readings(measuring.data_folder())
