"""Trains into a workdir, or resumes."""

from phrasecap_jax import hosts
from phrasecap_jax.config.resolving import recall_how_to_read
from phrasecap_jax.errors import UserError
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.preparing import Prepared
from phrasecap_jax.pipeline.training import train
from phrasecap_jax.serving.summary import lost_data, summary
from phrasecap_jax.workdir import Workdir


def run(request: Request) -> None:
    workdir, prepared = train_as_asked(request)
    if hosts.is_first():
        print(f"{summary(workdir, prepared)}\n{lost_data(workdir)}".strip())


def train_as_asked(request: Request) -> tuple[Workdir, Prepared]:
    config, flags = request.config(), request.flags
    cluster = flags.coordinator, flags.hosts, flags.host
    if flags.distributed or None not in cluster:
        hosts.join(*cluster)
    elif cluster != (None, None, None):
        raise UserError("Give --coordinator, --hosts and --host together, or --distributed alone.")
    workdir = request.workdir(config)
    recall_how_to_read(config, workdir, request.overrides)
    return workdir, train(config, workdir)
