"""Fits the network to labelled sentences, and exports the arrays that `Tagger` reads."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Int, Scalar
from tqdm import tqdm

from experiments.chunker.corpora import Sentence
from experiments.chunker.network import Batch, Network, sentence_log_likelihood
from experiments.chunker.vocabulary import Vocabulary
from phrasecap_jax.chunker.features import SLOTS, UNKNOWN_WORD, features
from phrasecap_jax.chunker.tags import EDGE, may_follow, tags_of

ROWS, ROW_LENGTH = 4, 256


@dataclasses.dataclass(frozen=True)
class Settings:
    width: int
    layers: int
    epochs: int
    dropout: float
    word_dropout: float = 0.05  # so that the network learns to manage on a word's ending
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    part_of_speech_weight: float = 0.5
    seed: int = 0


def train(sentences: Sequence[Sentence], vocabulary: Vocabulary, settings: Settings) -> dict[str, np.ndarray]:
    tags = [EDGE, *sorted({tag for s in sentences for tag in tags_of(s.chunks, len(s.words))})]
    parts = sorted({part for s in sentences for part in s.parts_of_speech})
    encoded = encode(sentences, vocabulary, tags, parts)
    rng = np.random.default_rng(settings.seed)
    batches = [batch for _ in range(settings.epochs) for batch in _shuffled_batches(encoded, rng)]

    network = Network(
        settings.width, settings.layers, vocabulary.trained, len(tags), len(parts), settings.dropout
    )
    schedule = optax.linear_onecycle_schedule(
        len(batches),
        settings.learning_rate,
        pct_start=0.05,
        pct_final=0.99,
        div_factor=50,
        final_div_factor=10,
    )
    optimizer = optax.adamw(schedule, b2=0.98, weight_decay=settings.weight_decay)
    allowed = jnp.asarray(may_follow(tags))
    likelihoods = jax.vmap(sentence_log_likelihood, in_axes=(0, None, None, 0))

    def loss(params: Any, batch: Batch, pretrained: Array, key: Array) -> Scalar:
        scores, part_scores = network.apply({"params": params}, batch, pretrained, rngs={"dropout": key})
        chunking = -likelihoods(scores, params["transitions"], allowed, batch.tags).sum()
        second_task = optax.softmax_cross_entropy_with_integer_labels(part_scores, batch.parts_of_speech)
        return (
            chunking + settings.part_of_speech_weight * second_task.sum(where=batch.tags > 0)
        ) / batch.tags.size

    @functools.partial(jax.jit, donate_argnums=(0, 1))
    def step(
        params: Any, state: Any, batch: Batch, pretrained: Array, number: int
    ) -> tuple[Any, Any, Scalar]:
        key = jax.random.fold_in(jax.random.key(settings.seed), number)
        value, gradients = jax.value_and_grad(loss)(params, batch, pretrained, key)
        updates, state = optimizer.update(gradients, state, params)
        return optax.apply_updates(params, updates), state, value

    pretrained = jnp.asarray(vocabulary.pretrained)
    params = jax.jit(network.init)(jax.random.key(settings.seed), as_batch(pack(batches[0])), pretrained)[
        "params"
    ]
    state = optimizer.init(params)
    for number, rows in enumerate(progress := tqdm(batches, mininterval=10)):
        packed = pack(rows)
        packed[rng.random(packed.shape[:2]) < settings.word_dropout, 0] = vocabulary.rows[UNKNOWN_WORD]
        params, state, value = step(params, state, as_batch(packed), pretrained, number)
        progress.set_postfix(loss=float(value), refresh=False)
    return export(network, params, vocabulary, tags)


Encoded = Int[np.ndarray, "edge_and_words columns"]  # the columns are the features, tag and part of speech


def encode(
    sentences: Sequence[Sentence], vocabulary: Vocabulary, tags: list[str], parts: list[str]
) -> list[Encoded]:
    @functools.cache
    def columns(word: str, tag: str, part: str) -> list[int]:
        rows = [vocabulary.rows.get(feature, 0) for feature in features(word, vocabulary.rows)]
        return [*rows, tags.index(tag), parts.index(part)]

    edge = [0] * (SLOTS + 2)
    return [
        np.array([edge, *map(columns, words, tags_of(chunks, len(words)), parts_of_speech)], np.int32)
        for words, parts_of_speech, chunks in sentences
    ]


def _shuffled_batches(sentences: list[Encoded], rng: np.random.Generator) -> list[list[list[Encoded]]]:
    rows: list[list[Encoded]] = [[]]
    for number in rng.permutation(len(sentences)):
        if sum(map(len, rows[-1])) + len(sentences[number]) >= ROW_LENGTH:
            rows.append([])
        rows[-1].append(sentences[number])
    return [rows[start : start + ROWS] for start in range(0, len(rows), ROWS)]


def pack(rows: list[list[Encoded]]) -> Int[np.ndarray, "rows length columns"]:
    packed = np.zeros((ROWS, ROW_LENGTH, SLOTS + 2), np.int32)
    for place, row in zip(packed, map(np.concatenate, rows), strict=False):
        place[: len(row)] = row
    return packed


def as_batch(packed: Int[np.ndarray, "rows length columns"]) -> Batch:
    return Batch(*map(jnp.asarray, (packed[..., :SLOTS], packed[..., -2], packed[..., -1])))


def export(network: Network, params: Any, vocabulary: Vocabulary, tags: list[str]) -> dict[str, np.ndarray]:
    every_feature = np.arange(len(vocabulary.rows))[:, None]
    table = np.asarray(
        network.apply({"params": params}, every_feature, vocabulary.pretrained, method="embed")
    )
    scales = np.abs(table).max(axis=1) / 127 + 1e-12
    windows = [params[f"windows_{layer}"] for layer in range(network.layers)]
    return {
        "features": np.array(list(vocabulary.rows)),
        "embeddings": np.round(table / scales[:, None]).astype(np.int8),
        "scales": scales,
        "kernels": np.stack([np.split(window["kernel"], 3) for window in windows]),
        "biases": np.stack([window["bias"] for window in windows]),
        "output_kernel": np.asarray(params["output"]["kernel"]),
        "output_bias": np.asarray(params["output"]["bias"]),
        "transitions": np.asarray(params["transitions"]),
        "tags": np.array(tags),
    }
