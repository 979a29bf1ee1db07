"""Lists every field of a config."""

from phrasecap_jax.config.fields import flatten
from phrasecap_jax.jobs.request import Request


def run(request: Request) -> None:
    for name, value in flatten(request.config()).items():
        print(f"{name}={value}")
