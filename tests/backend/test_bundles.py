"""Bundled rows hold, multiply and differentiate as the dense matrix does."""

import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from mlpspec.backends.keras.bundles import Bundles
from mlpspec.backends.keras.feeds import SparseFeed
from mlpspec.data.matrices import Sparse


def sparse(dense):
    rows, columns = np.nonzero(dense)
    return Sparse.from_entries(rows, columns, dense[rows, columns], *dense.shape)


@settings(max_examples=30)
@given(
    st.lists(st.integers(0, 30) | st.just(600), min_size=1, max_size=12),
    st.integers(1, 5),
    st.sampled_from([600, 70_000]),
)
def test_each_batch_is_its_dense_rows(lengths, batch, width):
    random = np.random.default_rng(lengths)
    dense = np.zeros((len(lengths), width), "float32")
    for row, length in zip(dense, lengths, strict=True):
        row[width - 1 - random.permutation(600)[:length]] = random.uniform(1, 2, length)
    order, steps = random.permutation(len(dense)), len(dense) // batch + 1
    expected = np.concatenate([dense[order], np.zeros((steps * batch - len(dense), width), "float32")])
    feed = SparseFeed(*Bundles(sparse(dense)).in_pages(order, steps, batch))
    kernel, upstream = (tf.constant(random.normal(size=(rows, 3)), tf.float32) for rows in (width, batch))
    for step, rows in enumerate(np.split(expected, steps)):
        bundled = feed.batch(step, batch, width)
        with tf.GradientTape() as tape:
            tape.watch(kernel)
            product = bundled.times(kernel, compiled=False)
        np.testing.assert_array_equal(bundled.dense(), rows)
        np.testing.assert_allclose(product, rows @ kernel.numpy(), atol=1e-4)
        np.testing.assert_allclose(tape.gradient(product, kernel, upstream), rows.T @ upstream.numpy(), atol=1e-4)


def test_shuffled_batches_share_one_shape_and_sorted_ones_still_fit():
    random = np.random.default_rng(0)
    lengths = np.minimum(random.lognormal(4, 0.7, 4000), 600)
    dense = (np.arange(600) < lengths[:, None]).astype("float32")
    bundles = Bundles(sparse(dense))
    assert len({bundles.in_pages(random.permutation(4000), 125, 32)[0].shape for _ in range(20)}) == 1
    assert bundles.in_pages(np.argsort(lengths), 125, 32)[2].sum() == dense.sum()


def test_a_very_long_row_adds_pages_to_its_own_batch_alone():
    lengths = np.array([*[5] * 1000, 80_000, *[5] * 999])
    columns = np.concatenate([np.arange(length) for length in lengths])
    matrix = Sparse.from_entries(np.repeat(np.arange(2000), lengths), columns, np.ones(len(columns)), 2000, 80_000)
    _, _, values, starts = Bundles(matrix).in_pages(np.arange(2000), 50, 40)
    assert np.flatnonzero(np.diff(starts) > 2).tolist() == [25]
    assert values.sum() == lengths.sum() > values.size / 3
