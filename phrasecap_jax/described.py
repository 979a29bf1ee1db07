"""What a captioner says about a photo. `photo` is a path, an id of features, or a place in the input ("0")."""

import dataclasses

SUPPORT = 3  # training photos that are named for a phrase, unless a caller says otherwise


@dataclasses.dataclass(frozen=True)
class ScoredPhrase:
    text: str  # caption[start:stop]; the phrases of one caption may overlap
    score: float  # on the scorer's own scale; higher is surer
    start: int
    stop: int
    support: tuple[str, ...] = ()  # ids of training photos whose captions hold the phrase, the nearest first


@dataclasses.dataclass(frozen=True)
class Description:
    photo: str
    caption: str
    phrases: tuple[ScoredPhrase, ...] = ()
    confidence: float | None = None  # from 0 to 1; only consensus models have one
    alternatives: tuple[str, ...] = ()  # the next best captions


@dataclasses.dataclass(frozen=True)
class Failure:
    """A photo that cannot be read, or for which no sentence meets the wishes."""

    photo: str
    reason: str


@dataclasses.dataclass(frozen=True)
class Match:
    photo: str
    score: float  # comparable within one query of one model
