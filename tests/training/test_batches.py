import numpy as np
import pytest

from phrasecap_jax.training.batches import NO_IMAGE, Batches
from phrasecap_jax.training.options import TrainOptions
from tests import toy

DATA = toy.training_set(images=23)


def test_each_epoch_sees_every_image_once_in_a_new_order():
    batches = Batches(DATA, TrainOptions(batch_size=5, epochs=2, min_steps=0), seed=3)
    images = np.asarray(batches.stretch(range(batches.steps), batches.steps).images).reshape(2, -1)
    first, second = (epoch[epoch != NO_IMAGE].tolist() for epoch in images)
    assert sorted(first) == sorted(second) == list(range(23))
    assert first != second


@pytest.mark.parametrize(("batch_size", "min_steps", "steps"), [(5, 0, 10), (5, 11, 15), (100, 7, 7)])
def test_a_small_set_gets_whole_epochs_up_to_the_fewest_steps(batch_size, min_steps, steps):
    assert Batches(DATA, TrainOptions(batch_size=batch_size, epochs=2, min_steps=min_steps), 0).steps == steps


def test_streamed_rows_are_each_images_own():
    images, rows = Batches(DATA, TrainOptions(batch_size=4, resident_gigabytes=0), 0).stretch(range(2), 2)
    for place in np.ndindex(2, 4):
        image, used = int(images[place]), np.asarray(rows.counts[place]) > 0
        np.testing.assert_array_equal(rows.features[place], DATA.features.read([image])[0])
        np.testing.assert_array_equal(rows.phrases[place][used], DATA.labels[image])
        np.testing.assert_array_equal(rows.counts[place][used], DATA.counts[DATA.labels.owners == image])
