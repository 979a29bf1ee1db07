"""The job with no name: prepare, train, then score val and test."""

from phrasecap_jax import files, hosts
from phrasecap_jax.jobs import train
from phrasecap_jax.jobs.request import Request
from phrasecap_jax.pipeline.evaluation import CAPTIONS, Benchmark
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.report.tables import format_table, headline

EXAMPLES = 5


def run(request: Request) -> None:
    workdir, prepared = train.train_as_asked(request)
    if not hosts.is_first():
        return
    model = Model.load(workdir)
    held_out = [split for name in ("val", "test") if (split := prepared.splits[name]).examples]
    benchmarks = [Benchmark(split, prepared.dataset) for split in held_out]
    rows = []
    for benchmark in benchmarks:
        scores = benchmark.evaluate_once(model)
        counts = {"images": scores["images"], "skipped": scores["skipped_photos"]}
        rows.append({"split": benchmark.split.name, **counts, **headline(scores)})
    if benchmarks:
        captions = files.read_json(benchmarks[0].folder(model) / CAPTIONS)[:EXAMPLES]
        pairs = zip(captions, benchmarks[0].split.examples, strict=False)
        print(format_table([row | {"a reference": "".join(example.captions[:1])} for row, example in pairs]))
        print(f"\n{format_table(rows)}\n")
    print(train.summary(workdir))
