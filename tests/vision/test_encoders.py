import dataclasses
import json
import subprocess
import sys
import types

import numpy as np
import pytest

from phrasecap_jax.errors import UserError
from phrasecap_jax.vision import encoders
from phrasecap_jax.vision.encoders import EncoderOptions, describe

FISHER = EncoderOptions("fisher")


def test_describing_any_encoder_imports_nothing_heavy():
    code = (
        "import sys; from phrasecap_jax.vision.encoders import *\n"
        "for name in ENCODERS: describe(EncoderOptions(name, weights='somewhere'))\n"
        "assert not {'jax', 'flax', 'huggingface_hub', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("options", "size", "dtype"),
    [
        (EncoderOptions(), 4096, np.float32),
        (EncoderOptions("siglip"), 768, np.float32),
        (FISHER, 262_144, np.float16),
        (EncoderOptions("fisher", fisher_components=16, fisher_pyramid=("1x1",)), 2048, np.float16),
    ],
)
def test_sizes_are_the_papers(options, size, dtype):
    spec = describe(options)
    assert (spec.feature_size, spec.stored_dtype) == (size, dtype)


@pytest.mark.parametrize("encoder", ["vgg16", "siglip", "alexnet", "fisher"])
def test_settings_change_with_exactly_the_options_that_change_the_features(encoder):
    others = {"weights": "b", "precision": "bfloat16", "fisher_pyramid": ("1x1",)}
    base, changed = EncoderOptions(encoder, weights="a"), set()
    names = {field.name for field in dataclasses.fields(base)} - {"encoder"}
    for name in names:
        other = dataclasses.replace(base, **{name: others.get(name) or getattr(base, name) + 1})
        if json.dumps(describe(other).settings) != json.dumps(describe(base).settings):
            changed.add(name)
    assert changed == (names - {"weights", "precision"} if encoder == "fisher" else {"precision"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder": "vgg19"}, "'vgg19'; choose from vgg16, "),
        ({"encoder": "alexnet"}, "--config.features.weights=FILE"),
        ({"precision": "half"}, "features.precision is 'half'"),
        ({"fisher_components": 0}, "fisher_components is 0; it must be between 1 and 1024"),
        ({"fisher_image_size": 10**6}, "fisher_image_size is 1000000"),
        ({"fisher_stride": 1}, "208,080 descriptors"),
        ({"fisher_stride": 64, "fisher_pyramid": ("8x1",)}, "cells of features.fisher_pyramid empty"),
        *(({"fisher_pyramid": bad}, "rows x columns") for bad in [(), ("2",), (1, 2), ("0x1",), ("9x9",)]),
    ],
)
def test_options_that_cannot_work_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        describe(dataclasses.replace(FISHER, **changes))


def test_a_pyramid_may_be_spelt_in_other_ways():
    assert describe(dataclasses.replace(FISHER, fisher_pyramid=("1X1", "2 × 2", " 3x1"))) == describe(FISHER)


def test_a_researcher_can_add_an_encoder(monkeypatch, photos):
    spec = encoders.EncoderSpec(224, 3, {})
    kind = types.SimpleNamespace(describe=lambda _: spec, load=lambda *_: lambda pixels: pixels[:, 0, 0])
    monkeypatch.setitem(encoders.ENCODERS, "corner", kind)
    options = EncoderOptions("corner")
    assert encoders.weights_file(options) is None
    fitted = encoders.fit_encoder(options, photos, seed=0)
    np.testing.assert_array_equal(encoders.load_encoder(options, fitted)(photos), photos[:, 0, 0])
