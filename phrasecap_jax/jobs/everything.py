"""The job with no name: prepare, train, then score val and test."""

from phrasecap_jax import hosts
from phrasecap_jax.jobs import train
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.evaluation import Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.report.tables import format_table, headline
from phrasecap_jax.serving import summary, verdict


def run(request: Request) -> None:
    workdir, prepared = train.train_as_asked(request)
    if not hosts.is_first():
        return
    model = Model.load(workdir)
    benchmarks = [Benchmark.of(prepared, name) for name in ("val", "test") if prepared.splits[name].examples]
    rows = []
    for benchmark in benchmarks:
        scores = benchmark.evaluate_once(model)
        counts = {"images": scores["images"], "skipped": scores["skipped_photos"]}
        rows.append({"split": benchmark.split.name, **counts, **headline(scores)})
    print(summary.summary(workdir, prepared))
    if benchmarks:
        print(f"\n{verdict.examples(model, benchmarks[0])}")
        print(f"\nThe scores that researchers use:\n{format_table(rows)}")
    if scored := [benchmark for benchmark in benchmarks if benchmark.has_references]:
        print("", *verdict.verdicts(model, scored[-1], prepared.splits["train"].examples), sep="\n")
    if warning := summary.lost_data(workdir):
        print(f"\n{warning}")
