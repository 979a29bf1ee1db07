"""Puts features, phrases and the language model into the cache."""

import json

from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.preparing import prepare, prepare_shard


def run(request: Request) -> None:
    config, shard = request.config(), request.shard()
    if shard.step > 1:
        prepare_shard(config, shard)
    else:
        print(json.dumps(prepare(config).summary(), indent=1))
