import jax
import numpy as np
import optax

from phrasecap_jax.models.row_optimizers import TouchedRows, row_adam


def test_on_rows_of_one_number_it_is_adam_without_momentum():
    rng, table = np.random.default_rng(0), np.zeros((7, 1), np.float32)
    schedule = optax.cosine_decay_schedule(0.1, 5)
    ours, adam = row_adam(schedule), optax.adam(schedule, b1=0)
    state, adam_state = ours.init(table), adam.init(table)
    for _ in range(4):
        ids, values = rng.permutation(7)[:3], rng.standard_normal((3, 1), np.float32)
        dense = table.copy()
        dense[ids] = values
        update, state = ours.update(
            [TouchedRows(ids[:1], values[:1]), TouchedRows(ids[1:], values[1:])], state, table
        )
        expected, adam_state = adam.update(dense, adam_state)
        np.testing.assert_allclose(update, expected, rtol=1e-4)


def test_values_for_one_row_add_up_and_share_its_second_moment():
    optimizer, table = row_adam(lambda step: 1.0), np.zeros((2, 2), np.float32)
    gradient = [TouchedRows(np.array([1, 1]), np.array([[3.0, 3], [4, -4]]))]
    update, _ = optimizer.update(gradient, optimizer.init(table), table)
    np.testing.assert_allclose(update, [[0, 0], [-7 / 5, 1 / 5]], rtol=1e-4)


def test_a_compiled_step_holds_no_second_table():
    optimizer, table = row_adam(lambda step: 1.0), np.zeros((1000, 64), np.float32)

    def step(table, state, rows):
        return optax.apply_updates(table, optimizer.update([rows], state, table)[0])

    rows = TouchedRows(np.arange(3), np.ones((3, 64), np.float32))
    program = jax.jit(step, donate_argnums=0).lower(table, optimizer.init(table), rows).compile()
    assert program.memory_analysis().temp_size_in_bytes < table.nbytes / 10
