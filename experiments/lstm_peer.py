"""Trains the LSTM peer, whose code lies beside the data folder, by its own protocol on any split of ours."""

import collections
import copy
import dataclasses
import importlib
import itertools
import sys
import time
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
import torch
from jaxtyping import Float

from experiments import measuring
from phrasecap_jax import tokens
from phrasecap_jax.pipeline.splits import Split

MIN_COUNT = 5
PATIENCE = 2  # epochs
BLOCK = 250  # photos that are searched at once


def peer() -> ModuleType:
    sys.path.append(str(measuring.data_folder().parent / "peers"))
    return importlib.import_module("lstm")


@dataclasses.dataclass
class Lstm:
    train: Split

    def __post_init__(self) -> None:
        self.peer, x = peer(), self.train.features.read(slice(None)).astype(np.float32)
        self.mean, self.deviation = x.mean(axis=0), x.var(axis=0).mean() ** 0.5
        counts = collections.Counter(word for _, words in _texts(self.train) for word in words)
        common = (word for word, count in counts.items() if count >= MIN_COUNT)
        self.ids = dict(zip(common, itertools.count(self.peer.UNKNOWN + 1)))
        torch.manual_seed(0)
        self.model = self.peer.Captioner(len(self.mean), self.peer.UNKNOWN + 1 + len(self.ids))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-3, weight_decay=0.1)

    def images(self, split: Split) -> Float[torch.Tensor, "images size"]:
        return torch.from_numpy((split.features.read(slice(None)) - self.mean) / self.deviation)

    def losses(self, split: Split) -> Iterator[torch.Tensor]:
        """Of each batch."""
        lstm, images = self.peer, self.images(split)
        rows = [
            (row, torch.tensor([lstm.START, *(self.ids.get(word, lstm.UNKNOWN) for word in words), lstm.END]))
            for row, words in _texts(split)
        ]
        for batch, said in lstm.batches(rows, shuffle=self.model.training):
            yield lstm.loss(self.model, images[batch], said)

    def epoch(self, most_steps: int | None = None) -> None:
        self.model.train()
        for loss in itertools.islice(self.losses(self.train), most_steps):
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        self.model.eval()

    def fit(self, val: Split, most_seconds: float = np.inf) -> tuple[int, float]:
        """Keeps the epoch with the least validation loss, and returns its number and the seconds until then."""
        began, best = time.perf_counter(), dict[str, Any](loss=np.inf, epoch=0)
        for epoch in itertools.count(1):
            if epoch > best["epoch"] + PATIENCE or time.perf_counter() - began > most_seconds:
                break
            self.epoch()
            with torch.no_grad():
                loss = sum(loss.item() for loss in self.losses(val))
            seconds = time.perf_counter() - began
            print(f"LSTM epoch {epoch}: validation loss {loss:.2f} after {seconds:.0f} s.", file=sys.stderr)
            if loss < best["loss"]:
                best = {
                    "loss": loss,
                    "epoch": epoch,
                    "seconds": seconds,
                    "state": copy.deepcopy(self.model.state_dict()),
                }
        self.model.load_state_dict(best["state"])
        return best["epoch"], best["seconds"]

    def captions(
        self, images: Float[torch.Tensor, "images size"], beams: int = 3, length_power: float = 0.7
    ) -> list[str]:
        word_of = dict(zip(self.ids.values(), self.ids, strict=True))
        found = (
            self.peer.beam_search(self.model, block, beams, length_power) for block in images.split(BLOCK)
        )
        return [" ".join(word_of[id_] for id_ in ids if id_ in word_of) for ids in itertools.chain(*found)]


def _texts(split: Split) -> list[tuple[int, list[str]]]:
    rows = [row for row, example in enumerate(split.examples) for _ in example.captions]
    return list(zip(rows, tokens.words([c for e in split.examples for c in e.captions]), strict=True))
