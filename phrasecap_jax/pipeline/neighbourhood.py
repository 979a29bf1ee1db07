"""What a workdir keeps of its training photos, to explain captions and to say how far to trust them."""

from ml_collections import ConfigDict

from phrasecap_jax import cache, files
from phrasecap_jax.decoding.decoders import DECODERS
from phrasecap_jax.pipeline.confidence import Familiarity
from phrasecap_jax.pipeline.explaining import Support
from phrasecap_jax.pipeline.language import language_key
from phrasecap_jax.pipeline.preparing import Prepared


def neighbourhood_parts(config: ConfigDict, prepared: Prepared) -> dict[str, files.Arrays]:
    """The parts "support" and "familiarity". They are cached, as every trial of a sweep has the same."""
    train = prepared.splits["train"]

    def support() -> files.Arrays:
        ids, phrases = [example.id for example in train.examples], len(prepared.language.phrases)
        return Support.learn(ids, train.features, prepared.labels[0], phrases).arrays

    def familiarity() -> files.Arrays:
        return learnt._asdict() if (learnt := Familiarity.learn(train.features)) else {}

    entry = cache.key(prepared.features_key, language_key(config, train.examples))
    parts = {"support": cache.remember("support", entry, support)}
    if DECODERS[config.decoder.name].gives_values:
        parts["familiarity"] = cache.remember("familiarity", prepared.features_key, familiarity)
    return parts
