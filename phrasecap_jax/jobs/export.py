"""Writes a small model that is safe to hand on."""

from phrasecap_jax import files
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.serving.exporting import QUOTED, export


def run(request: Request) -> None:
    if len(request.arguments) != 1:
        raise UserError("Name one new folder to write the model to. See export --help.")
    out = files.expanded(request.arguments[0])
    quoted = export(request.model(), out.absolute())
    megabytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6
    print(
        f"Wrote {out} ({megabytes:.1f} MB), with no photos, per-photo features, file names or paths.\n"
        f"It still quotes {len(quoted):,} words and runs of words from the training captions, such as "
        f"{quoted[0]!r}. Runs that overlap can be joined, so text that two photos share may be read off whole.\n"
        f"Read {out / QUOTED} before you hand it on."
    )
