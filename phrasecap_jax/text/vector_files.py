"""Where word vectors come from on disk: GloVe and word2vec files, or a text corpus to learn them from."""

import dataclasses
import functools
import itertools
import os
import pathlib
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Float

from phrasecap_jax.errors import UserError
from phrasecap_jax.files import unpacked
from phrasecap_jax.limits import MAX_VECTOR_LINE, MAX_VECTOR_WIDTH
from phrasecap_jax.tokens import is_punctuation, tokenize, zero_digits

MAX_WORD = 1_000  # bytes in a word of a binary file
CORPUS_LINE = 20_000  # longer lines of a corpus are read in pieces
CORPUS_BLOCK = 1_000  # lines tokenised at once
HEADER = re.compile(r"\s*(\d{1,12})\s+(\d{1,12})\s*")  # word2vec's first line: how many vectors, how wide

Entries = Iterator[tuple[str, Float[np.ndarray, " width"]]]


def read_vectors(path: str | os.PathLike[str], wanted: Sequence[str]) -> Float[np.ndarray, "wanted width"]:
    """The wanted words' vectors, with zeros for those that the file lacks.

    Names that end in `.bin` or `.bin.gz` are word2vec's binary format; all others are text. A word that is
    not there as spelt takes the first entry that differs from it only in letter case or in its numbers.
    """
    path = pathlib.Path(path)
    folded = set(map(_fold, wanted))
    entries = _binary_entries if path.name.lower().endswith((".bin", ".bin.gz")) else _text_entries
    exact: dict[str, np.ndarray] = {}
    near: dict[str, np.ndarray] = {}
    for word, vector in entries(path, lambda word: _fold(word) in folded):
        if not np.isfinite(vector).all():
            raise UserError(f"{path}: the vector of {word!r} holds a number that is not finite.")
        exact.setdefault(word, vector)
        near.setdefault(_fold(word), vector)
    if not near:
        raise UserError(f"{path} has a vector for none of the {len(wanted):,} words in the phrases.")
    absent = np.zeros_like(next(iter(near.values())))
    return np.stack([exact.get(word, near.get(_fold(word), absent)) for word in wanted])


def _fold(word: str) -> str:
    return zero_digits(word.lower())


def _text_entries(path: pathlib.Path, is_wanted: Callable[[str], bool]) -> Entries:
    width, promised, found = 0, None, 0
    # word2vec cuts long words in the middle of a character, so a stray byte is no reason to stop.
    with unpacked(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(functools.partial(file.readline, MAX_VECTOR_LINE), ""), 1):
            if len(line) == MAX_VECTOR_LINE:
                raise UserError(f"{path}, line {number}: longer than {MAX_VECTOR_LINE:,} characters.")
            if line.isspace():
                continue
            if not width and (header := HEADER.fullmatch(line)):
                promised, width = int(header[1]), int(header[2])
                continue
            found += 1
            if width and not is_wanted(line.split(maxsplit=1)[0]):
                continue
            word, *fields = line.split()
            if 0 < width < len(fields) and not _is_number(fields[0]):
                continue  # GloVe's largest file has entries such as "at name@domain.com"
            width = width or len(fields)
            vector = _parse(fields, width, f"{path}, line {number}")
            if is_wanted(word):
                yield word, vector
    if promised not in (None, found):
        raise UserError(f"{path} holds {found:,} vectors, but its first line promises {promised:,}.")


def _parse(fields: Sequence[str], width: int, place: str) -> Float[np.ndarray, " width"]:
    if (wrong := next(itertools.filterfalse(_is_number, fields), None)) or not fields:
        raise UserError(
            f"{place}: expected a word and then numbers, separated by spaces, but found "
            f"{repr(wrong[:30]) if wrong else 'no number'}. (A binary word2vec file must be named *.bin.)"
        )
    if len(fields) != width:
        raise UserError(f"{place}: {len(fields)} numbers, where the file's vectors have {width}.")
    with np.errstate(over="ignore"):  # the caller refuses infinities
        return np.array(fields, np.float32)


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _binary_entries(path: pathlib.Path, is_wanted: Callable[[str], bool]) -> Entries:
    with unpacked(path, "rb") as file:
        header = HEADER.fullmatch(file.readline(100).decode("latin-1"))
        if not header or not 0 < int(header[2]) <= MAX_VECTOR_WIDTH:
            raise UserError(
                f"{path} is not in word2vec's binary format, which starts with the number of vectors "
                f"and their width (at most {MAX_VECTOR_WIDTH:,})."
            )
        promised, size = int(header[1]), 4 * int(header[2])
        buffer = b""
        for found in range(promised):
            buffer += file.read(MAX_WORD + size - len(buffer))
            spelling, _, buffer = buffer.partition(b" ")
            if len(buffer) < size:
                raise UserError(f"{path} is cut short or damaged after {found:,} of {promised:,} vectors.")
            word = spelling.decode(errors="replace").lstrip("\n")
            if is_wanted(word):
                yield word, np.frombuffer(buffer[:size], "<f4")
            buffer = buffer[size:]
        if (buffer + file.read(MAX_WORD)).strip():
            raise UserError(f"{path} holds more than its first line promises. (Only binary files are *.bin.)")


@dataclasses.dataclass(frozen=True)
class CorpusFile:
    """The words of each line of a UTF-8 text file, read from disk anew on every pass."""

    path: str | os.PathLike[str]

    def __iter__(self) -> Iterator[Sequence[str]]:
        is_empty = True
        with unpacked(pathlib.Path(self.path), "rt", encoding="utf-8-sig") as file:
            lines = iter(functools.partial(file.readline, CORPUS_LINE), "")
            while block := list(itertools.islice(lines, CORPUS_BLOCK)):
                for tokens in tokenize(block):
                    if words := list(itertools.filterfalse(is_punctuation, tokens)):
                        is_empty = False
                        yield words
        if is_empty:
            raise UserError(f"{self.path} holds no words to learn vectors from.")
