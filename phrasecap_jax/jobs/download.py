"""Fetches the weights and the data, so that no later job needs the network."""

from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.splits import read_data
from phrasecap_jax.vision.encoders import weights_file


def run(request: Request) -> None:
    config = request.config()
    if not config.features.path and (weights := weights_file(config.features)):
        print(f"Weights: {weights}")
    sizes = (f"{len(examples):,} {name}" for name, examples in read_data(config).splits.items())
    print(f"Images: {', '.join(sizes)}")
