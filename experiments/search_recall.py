"""How often search finds a photo from one of its captions."""

import numpy as np
from jaxtyping import Float

from experiments.cells import data_name, features_name
from experiments.runs import Run
from experiments.setting import Setting, main
from phrasecap_jax.encoding.photos import PhotoEncoder
from phrasecap_jax.encoding.texts import TextEncoder
from phrasecap_jax.scoring import unit_length
from phrasecap_jax.serving import searching
from phrasecap_jax.vision import encoders

SHARES = (0.2, 0.4, 0.6, 0.8)
TEXT_QUERIES = 150  # for each split; the text tower is slow


def recalls(scores: Float[np.ndarray, "queries photos"]) -> str:
    """Query i is about photo i. Ties count against it."""
    ranks = (scores >= np.diag(scores)[:, None]).sum(axis=1)
    return " / ".join(f"{100 * (ranks <= k).mean():.1f}" for k in (1, 5, 10))


def rankings(run: Run, name: str) -> dict[str, str]:
    model, split = run.model, run.prepared.splits[name]
    queries, x = (
        [example.captions[0] for example in split.examples],
        split.features.read(slice(None)).astype(np.float32),
    )
    index = searching.PhraseIndex(model.language.phrases)
    weights = np.stack([index.weights(index.words(query)[0]) for query in queries])
    by_phrases = searching.phrase_match(model, x, weights)
    found = {"phrase scores": recalls(by_phrases)}
    options = model.config.features  # stored features may be another encoder's
    if encoders.reads_text(options) and encoders.describe(options).feature_size == x.shape[1]:
        texts = TextEncoder(PhotoEncoder(options)).encode(queries[:TEXT_QUERIES])
        by_text, by_phrases, few = texts @ unit_length(x).T, by_phrases[: len(texts)], f"{len(texts)} queries"
        found |= {f"phrase scores, {few}": recalls(by_phrases), f"text tower alone, {few}": recalls(by_text)}
        for share in SHARES if name == "val" else [searching.TEXT_SHARE]:
            found[f"both, {share:.0%} text tower, {few}"] = recalls(
                searching.mixed(by_phrases, by_text, share)
            )
    return found


def run(setting: Setting) -> None:
    rows = []
    for recipe in ("lebret", "cosmos", "consensus"):
        trained = setting.train(config := setting.config(recipe))
        val, test = rankings(trained, "val"), rankings(trained, "test")
        model = {"Recipe": f"`{recipe}`", "Features": features_name(config)}
        rows += [model | {"Ranked by": way, "Validation": val[way], "Test": test.get(way, "")} for way in val]
    method = (
        "Recall at 1 / 5 / 10, in percent. Each photo's first caption is a query, for which all photos of the split "
        f"are ranked. `search` gives the text tower {searching.TEXT_SHARE:.0%} for known words, the least that "
        "does about as well on validation as any."
    )
    setting.write_table("search_recall", f"Search on {data_name(config)}", method, rows)


if __name__ == "__main__":
    main(run)
