import numpy as np

from phrasecap_jax.models.options import ModelOptions, build_scorer
from phrasecap_jax.training.loop import Run, Trainer
from phrasecap_jax.training.options import TrainOptions
from phrasecap_jax.workdir import Workdir
from tests import toy


def test_a_config_written_for_an_accelerators_precision_trains_on_a_cpu(tmp_path):
    options = TrainOptions(batch_size=1, epochs=1, min_steps=0, checkpoints=1, precision="bfloat16")
    scorer, heads = build_scorer(ModelOptions("cosmos", rank=16), 1), []
    trainer = Trainer(scorer, toy.training_set(64, 64), options, 0, lambda head: heads.append(head) or {})
    trainer.train([Run(Workdir(tmp_path), 0.01)])
    assert np.isfinite(heads[0].phrases).all()
