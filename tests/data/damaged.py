"""A small sound file for each reader, and ways to damage it."""

import contextlib
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import scipy.io

from phrasecap_jax.data.caption_files import read_captions, read_references
from phrasecap_jax.data.feature_files import read_features
from phrasecap_jax.data.readers import ReadOptions, read_dataset
from phrasecap_jax.described import Description
from phrasecap_jax.output.destinations import Destination
from phrasecap_jax.text.vector_files import CorpusFile, read_vectors

SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|*#./\\[]{}<>&~-09\x81\xe9\xff"),
    *(
        text.encode()
        for text in ("\ufeff", "\u2028", "İ", "²", "\u0301", "\\ud83d", "\\u0000", "['", "<![", "..")
    ),
    *(b"&#" + b"9" * 5000, b"9" * 5000, b"x" * 300, b"[" * 900, b"1e999", b"nan", b"\xff\xff\xff\x7f"),
]
ODD_VALUES = [
    None,
    True,
    -1,
    1.5,
    10**30,
    float("inf"),
    "",
    "\0",
    "\ud83d",
    "/",
    "x" * 300,
    [],
    {},
    [[1]],
    [{}],
]
ODD_VALUES += [json.loads("[" * 500 + "]" * 500)]

PAIRS = [("a.jpg", "A dog runs."), ("b.jpg", "A café."), ("c.jpg", "Two men, one hat.")]
SPLITS = ("train", "val", "test")
TOKENS = "".join(f"{name}#0\t{caption}\n" for name, caption in PAIRS)
CSV = "file,caption,split\n" + "".join(f'{name},"{caption}",train\n' for name, caption in PAIRS)
RECORDS = [{"file": name, "caption": [caption], "split": "train"} for name, caption in PAIRS]
COCO = {
    "images": [{"id": n, "file_name": name} for n, (name, _) in enumerate(PAIRS)],
    "annotations": [{"image_id": n, "caption": caption} for n, (_, caption) in enumerate(PAIRS)],
}
KARPATHY = {
    "dataset": "toy",
    "images": [
        {"filename": name, "filepath": "", "imgid": n, "split": SPLITS[n], "sentences": [{"raw": caption}]}
        for n, (name, caption) in enumerate(PAIRS)
    ],
}
PAGE = "".join(f'<tr><td><img src="dog/{n}"></td><td><table><tr><td>{c}</td></table></td>' for n, c in PAIRS)
SBU = "SBU_captioned_photo_dataset_{}.txt"
URLS, CAPTIONS = [f"27/{name}" for name, _ in PAIRS], [caption for _, caption in PAIRS]
ROWS, IDS = np.ones((3, 2), np.float32), [name for name, _ in PAIRS]


def saved(save, *arguments, **keywords):
    save(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book.save)


def dataset(reader, name=""):
    def read(folder):
        found = read_dataset(reader, ReadOptions(path=str(folder / name)))
        for example in (example for split in found.splits.values() for example in split):
            assert all(caption.encode() for caption in example.captions)
            with contextlib.suppress(OSError):  # which the pipeline reports as a missing photo
                example.photo.stamp()

    return read


def caption_into(name, form):
    def write(folder):
        made = [Description(str(folder / photo), caption, (), 0.5, ()) for photo, caption in PAIRS]
        output = None if form == "txt" else str(folder / name)
        Destination(output, form, 1, False, False, "").write(lambda _: made, "run")

    return write


# The files to write, and what reads their folder. With no files, it is what a first run wrote that is damaged.
CASES = {
    "csv": ({"s.csv": CSV}, dataset("custom", "s.csv")),
    "tsv": ({"s.tsv": TOKENS}, dataset("custom", "s.tsv")),
    "gz": ({"s.csv.gz": gzip.compress(CSV.encode(), mtime=0)}, dataset("custom", "s.csv.gz")),
    "xlsx": ({"s.xlsx": workbook([("file", "caption"), *PAIRS])}, dataset("custom", "s.xlsx")),
    "json": ({"s.json": json.dumps(RECORDS)}, dataset("custom", "s.json")),
    "own coco": ({"s.json": json.dumps(COCO)}, dataset("custom", "s.json")),
    "own karpathy": ({"s.json": json.dumps(KARPATHY)}, dataset("custom", "s.json")),
    "metadata": ({"train/metadata.jsonl": "\n".join(map(json.dumps, RECORDS))}, dataset("custom")),
    "beside": (
        {"a.txt": "A dog.\nA café.", "b.txt": "A cat.", ".phrasecap-marks": "m0\n"},
        dataset("custom"),
    ),
    "sentences": ({"s.txt": "\n".join(CAPTIONS)}, dataset("custom", "s.txt")),
    "flickr8k": ({"Flickr8k.token.txt": TOKENS}, dataset("flickr8k")),
    "flickr30k": (
        {"results.csv": "image_name| comment_number| comment\n" + TOKENS.replace("#0\t", "| 0| ")}
        | {f"{split}.txt": name[0] for split, name in zip(SPLITS, IDS, strict=True)},
        dataset("flickr30k"),
    ),
    "karpathy": ({"dataset.json": json.dumps(KARPATHY)}, dataset("karpathy")),
    "coco": ({"s.json": json.dumps(COCO)}, dataset("coco", "s.json")),
    "pascal": ({"index.html": f"<table>{PAGE}</table>"}, dataset("pascal_sentence")),
    "iapr": (
        {f"00/{n}.eng": "<DESCRIPTION>a dog; a cat &amp; I;</DESCRIPTION>" for n in "12"},
        dataset("iapr_tc12"),
    ),
    "sbu": (
        {SBU.format("urls"): "\n".join(URLS), SBU.format("captions"): "\n".join(CAPTIONS)},
        dataset("sbu"),
    ),
    "sbu json": (
        {"sbu-captions-all.json": json.dumps({"image_urls": URLS, "captions": CAPTIONS})},
        dataset("sbu"),
    ),
    "results": ({"r.json": json.dumps(COCO["annotations"])}, lambda at: read_captions(at / "r.json")),
    "references": ({"r.json": json.dumps(KARPATHY)}, lambda at: read_references(at / "r.json")),
    "npz": ({"f.npz": saved(np.savez, ids=IDS, features=ROWS)}, lambda at: read_features(at / "f.npz")),
    "packed npz": (
        {"f.npz": saved(np.savez_compressed, ids=IDS, features=ROWS)},
        lambda at: read_features(at / "f.npz"),
    ),
    "npy": (
        {"f.npy": saved(np.save, ROWS), "ids.txt": "\n".join(IDS)},
        lambda at: read_features(at / "f.npy"),
    ),
    "mat": (
        {"f.mat": saved(scipy.io.savemat, {"feats": ROWS.T}), "dataset.json": json.dumps(KARPATHY)},
        lambda at: read_features(at / "f.mat"),
    ),
    "glove": ({"v.txt": "2 2\na 1 2\ndog 3 4\n"}, lambda at: read_vectors(at / "v.txt", ["a", "dog"])),
    "word2vec": (
        {"v.bin": b"2 2\na " + ROWS[0].tobytes() + b"\ndog " + ROWS[0].tobytes()},
        lambda at: read_vectors(at / "v.bin", ["a", "dog"]),
    ),
    "corpus": ({"c.txt": "\n".join(CAPTIONS)}, lambda at: list(CorpusFile(at / "c.txt"))),
    **{
        f"output {form}": ({}, caption_into(f"out.{form.replace('coco', 'json')}", form))
        for form in ("csv", "tsv", "jsonl", "coco", "txt")
    },
}


def lay_out(case, folder):
    """Writes the case's files and reads them once. Returns their contents by path."""
    contents, read = CASES[case]
    for name, content in (dict.fromkeys(IDS, "") | contents).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    read(folder)
    return {
        path: path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".jpg"
    }


def damaged(content, suffix, random):
    """Bytes are cut, put in or overwritten: also within an archive's member, or a JSON value is replaced."""
    if suffix in (".npz", ".xlsx") and random.random() < 0.5:
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
            victim = random.choice(old.namelist())
            for member in old.infolist():
                inner = old.read(member)
                new.writestr(member, damaged(inner, "", random) if member.filename == victim else inner)
        return file.getvalue()
    if suffix in (".json", ".jsonl") and random.random() < 0.7:
        documents = content.splitlines() if suffix == ".jsonl" else [content]
        return "\n".join(json.dumps(_with_odd_value(json.loads(one), random)) for one in documents).encode()
    for _ in range(random.randint(1, 3)):
        at, splinter = random.randint(0, len(content)), random.choice([b"", *SPLINTERS])
        content = (
            content[:at] + splinter + content[at + random.choice([0, len(splinter), len(splinter), 5, 999]) :]
        )
    return content


def _with_odd_value(value, random):
    if not isinstance(value, dict | list) or not value or random.random() < 0.1:
        return random.choice(ODD_VALUES)
    place = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[place] = _with_odd_value(value[place], random)
    if random.random() < 0.1:
        del value[place]
    return value
