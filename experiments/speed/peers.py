"""What other libraries would run in place of a job. Each is a process of its own, which loads only what it needs.

python -m experiments.speed.peers JOB FOLDER, where `inputs.for_peers` has filled the folder.
"""

import json
import pathlib
import sys
from typing import Any

QUERY = "a dog runs on a beach"


def prepare(folder: pathlib.Path) -> None:
    import spacy

    nlp = spacy.load("en_core_web_sm", enable=["tok2vec", "tagger", "attribute_ruler", "parser"])
    parsed = nlp.pipe(_read(folder, "training_captions"), n_process=-1)
    print(sum(len(list(caption.noun_chunks)) for caption in parsed))


def caption(folder: pathlib.Path) -> list[str]:
    import lstm
    import safetensors.torch

    state, words = safetensors.torch.load_file(folder / "lstm.safetensors"), _read(folder, "words")
    images = state.pop("images")
    model = lstm.Captioner(images.shape[1], len(words)).eval()
    model.load_state_dict(state)
    found = (ids for block in images.split(250) for ids in lstm.beam_search(model, block, 3, 0.7))
    return [" ".join(words[id_] for id_ in ids if id_ > lstm.UNKNOWN) for ids in found]


def score(folder: pathlib.Path, captions: list[str] | None = None) -> None:
    from experiments.official_metrics import official_scores

    print(official_scores(captions or _read(folder, "captions"), _read(folder, "references")))


def evaluate(folder: pathlib.Path) -> None:
    score(folder, caption(folder))


def search(folder: pathlib.Path) -> None:
    import numpy as np
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    vocabulary = pathlib.Path(_read(folder, "siglip_tokenizer"))
    tower = transformers.SiglipTextModel.from_pretrained(
        vocabulary.parent, config=transformers.SiglipTextConfig()
    )
    tokens = transformers.SiglipTokenizer(str(vocabulary))(QUERY, padding="max_length", return_tensors="pt")
    with torch.inference_mode():
        query = tower(tokens.input_ids).pooler_output[0].numpy()
    print(np.argsort(-np.load(folder / "unit_features.npy") @ query)[:10])


def _read(folder: pathlib.Path, name: str) -> Any:
    return json.loads((folder / f"{name}.json").read_bytes())


# By the job that each stands beside.
PEERS = {
    "prepare": ("spaCy's noun chunks", prepare),
    "eval": ("LSTM, pycocoevalcap", evaluate),
    "caption": ("LSTM", caption),
    "search": ("transformers' text tower", search),
    "score": ("pycocoevalcap", score),
}

if __name__ == "__main__":
    PEERS[sys.argv[1]][1](pathlib.Path(sys.argv[2]))
