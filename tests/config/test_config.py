import json
import types

import pytest

from phrasecap_jax.config import RECIPES, default_config, fields
from phrasecap_jax.config.checks import check
from phrasecap_jax.config.loading import load_config
from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.splits import read_data
from phrasecap_jax.vision.encoders import ENCODERS
from tests import toy


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("path", sorted((toy.ROOT / "configs").glob("[a-z]*.py")), ids=lambda path: path.stem)
def test_every_config_works_with_every_recipe_by_file_and_by_name(path, recipe):
    config = load_config(f"{path}:{recipe}")
    check(config)
    assert config == load_config(f"{path.stem}:{recipe}")
    assert config == fields.from_json(json.loads(json.dumps(config.to_dict())))


def test_overrides_take_their_fields_types():
    given = {
        "train.learning_rate": "1",
        "data.restval": "True",
        "data.path": "7",
        "sweep.grid": "[('seed', [0, 1])]",
    }
    flat = fields.flatten(fields.overridden(default_config("demo"), given))
    assert repr([flat[name] for name in given]) == "[1.0, True, '7', (('seed', (0, 1)),)]"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.rnak": "4"}, "Unknown config field model.rnak. Did you mean model.rank"),
        ({"learning_rate": "4"}, "Did you mean train.learning_rate"),
        ({"model.rank": "4.5"}, "model.rank is '4.5'; it must be a whole number"),
        ({"recipe": "cosmos"}, "--config=NAME:RECIPE"),
        ({"sweep.metric": "CIDEr"}, "sweep.metric is 'CIDEr'"),
        ({"model.rank": "0"}, "model.rank is 0"),
        ({"train.learning_rate": "nan"}, "train.learning_rate is nan"),
        ({"data.restval": "perhaps"}, "true or false"),
        ({"model.scorer": "lstm"}, "choose from bilinear, cosmos"),
        ({"phrases.extractor": "pairs"}, "phrase_beam decoder joins chunks.*decoder.name=multistack"),
        ({"model.scorer": "cosmos", "model.similarity": "0", "model.classifiers": "0"}, "both off"),
        ({"word_vectors.path": "absent.txt"}, "absent.txt, which is not a file"),
    ],
)
def test_settings_that_cannot_work_are_named(overrides, message):
    with pytest.raises(UserError, match=message):
        check(fields.overridden(default_config("demo"), overrides))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("config.model.rnak = 4", "Unknown config field model.rnak"),
        ("config.model.rank = 'four'", "mine.py, line 4"),
        ("config = 4", "must return"),
    ],
)
def test_a_mistake_in_a_config_file_is_named(tmp_path, body, message):
    header = "from phrasecap_jax.config import default_config\ndef get_config():\n    config = default_config('demo')"
    (tmp_path / "mine.py").write_text(f"{header}\n    {body}\n    return config\n")
    with pytest.raises(UserError, match=message):
        load_config(str(tmp_path / "mine.py"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("demo:lstm", "Unknown recipe 'lstm'"),
        ("flikr", "one of: coco, custom, demo"),
        (r"C:\a.py:cosmos", r"names C:\\a.py,"),
    ],
)
def test_an_unknown_config_or_recipe_is_named(name, message):
    with pytest.raises(UserError, match=message):
        load_config(name)


def test_folder_names_are_safe_and_distinct():
    names = [
        fields.folder_name({"data.path": value})
        for value in ("a/b", "a_b", "A_b", "../a", "x" * 300, "x" * 301)
    ]
    assert len({name.lower() for name in names}) == len(names)
    assert all("/" not in name and len(name) < 120 for name in names)


def test_an_own_encoder_is_described_with_its_own_fields(monkeypatch):
    seen = []
    monkeypatch.setitem(ENCODERS, "own", types.SimpleNamespace(describe=lambda own: seen.append(own.bins)))
    config = default_config("demo")
    config.features.encoder, config.features.bins = "own", 5
    check(config)
    assert seen == [5]


def test_a_trained_model_needs_its_encoder_but_not_its_reader():
    config = default_config("album")
    with pytest.raises(UserError, match=r"data\.name is 'album'"):
        check(config)
    check(config, for_training=False)
    with pytest.raises(UserError, match=r"'album'\. Give --config the file that registers it"):
        read_data(config)
    config.features.encoder = "mosaic"
    with pytest.raises(UserError, match=r"'mosaic', is not built in\. Give --config"):
        check(config, for_training=False)
