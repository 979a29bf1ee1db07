"""Figures 4 to 6: pages of test photos with their phrases and captions. The photos are drawn at random."""

import pathlib
from collections.abc import Mapping

from experiments.runs import Run
from experiments.setting import Setting, main
from experiments.ushiku import figure7, parts, table2, tables5_6
from phrasecap_jax.described import Description
from phrasecap_jax.phrases import Wishes
from phrasecap_jax.serving.describing import describe_block
from phrasecap_jax.serving.gallery import Exhibit, write_gallery
from phrasecap_jax.serving.pages import write_eval_page

PHOTOS = 24
PHRASES = 5


def write_examples(path: pathlib.Path, trained: Run, title: str) -> None:
    benchmark = trained.on("test").benchmark
    ids = [example.id for example in parts.drawn(benchmark.split, PHOTOS).examples]
    write_eval_page(path, trained.model, benchmark, ids=ids, title=title, top_phrases=PHRASES)


def write_growth(path: pathlib.Path, runs: Mapping[int, Run]) -> None:
    """Each photo once for every size of the training set."""
    largest, entries = runs[max(runs)], []
    split = parts.drawn(largest.prepared.splits["test"], PHOTOS // 2)
    for place, example in enumerate(split.examples):
        x = split.features.read([place]).astype("float32")
        for count, trained in runs.items():
            (said,) = describe_block(trained.model, [f"After {count:,} photos: {example.id}"], x, Wishes())
            assert isinstance(said, Description), "only wishes for words can fail"
            entries.append(Exhibit(said, example.photo, example.captions[:1]))
    title = "Captions as the training set grows (Ushiku's Figure 6)"
    write_gallery(path, largest.model, title, entries, [], len(entries), {}, False)


def run(setting: Setting) -> None:
    small = table2.Subset(setting).train(table2.SYSTEMS["CoSMoS, SWF"], split=0)
    write_examples(
        setting.gallery("ushiku_figure4"), small, "Fisher vectors, 1,000 photos (Ushiku's Figure 4)"
    )
    large = next(tables5_6.trained(setting))
    write_examples(setting.gallery("ushiku_figure5"), large, "Fisher vectors, all photos (Ushiku's Figure 5)")
    write_growth(setting.gallery("ushiku_figure6"), figure7.trained(setting))


if __name__ == "__main__":
    main(run)
