import json
import pathlib
import re

from phrasecap_jax.data.readers import READERS
from phrasecap_jax.vision.encoders import ENCODERS
from tests import toy_config  # noqa: F401 (it registers the encoder)

DOCS = pathlib.Path(__file__).parents[2] / "docs" / "architecture.md"


def test_the_manuals_config_file_registers_its_own_data_set(command, clean_data, tmp_path, monkeypatch):
    monkeypatch.setitem(READERS, "album", "")  # so that it is taken out again
    (tmp_path / "album.py").write_text(
        re.findall(r"```python\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[-1]
    )
    lines = re.sub(r"(?m)^(.+)#\d\t", r"\1 = ", (clean_data / "Flickr8k.token.txt").read_text()).splitlines()
    (tmp_path / "album.txt").write_text("\n".join(f"{clean_data / 'images'}/{line}" for line in lines))
    flags = f"--config.data.path={tmp_path / 'album.txt'}", "--config.features.encoder=thumbnail"
    out = command("prepare", f"--config={tmp_path / 'album.py'}", *flags).out
    assert json.loads(out)["images"] == {"train": 90, "val": 15, "test": 15}


def test_the_manuals_config_file_registers_its_own_encoder(command, tmp_path, monkeypatch):
    monkeypatch.setitem(ENCODERS, "mosaic", "")
    (tmp_path / "mosaic.py").write_text(
        re.findall(r"```python\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[1]
    )
    out = command("prepare", f"--config={tmp_path / 'mosaic.py'}", "--config.data.demo_size=50").out
    assert json.loads(out)["images"] == {"train": 50, "val": 5, "test": 5}
