"""pycocoevalcap's tokens and scores. They need Java."""

import contextlib
import io
from collections.abc import Sequence


def official_words(groups: Sequence[Sequence[str]]) -> dict[int, list[str]]:
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    return PTBTokenizer().tokenize({i: [{"caption": c} for c in group] for i, group in enumerate(groups)})


def official_scores(
    captions: Sequence[str], references: Sequence[Sequence[str]], meteor: bool = False
) -> dict[str, float]:
    return official_scores_of_words(
        official_words([[c] for c in captions]), official_words(references), meteor
    )


def official_scores_of_words(
    captions: dict[int, list[str]], references: dict[int, list[str]], meteor: bool = False
) -> dict[str, float]:
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge

    with contextlib.redirect_stdout(io.StringIO()):
        scores = {f"bleu{n}": s for n, s in enumerate(Bleu(4).compute_score(references, captions)[0], 1)}
    scorers = {"rouge_l": Rouge, "cider": Cider} | ({"meteor": Meteor} if meteor else {})
    return scores | {
        key: float(make().compute_score(references, captions)[0]) for key, make in scorers.items()
    }
