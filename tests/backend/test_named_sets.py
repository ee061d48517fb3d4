"""Small files in the format that Keras's loaders read stand in for the downloads."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest
from keras.src.utils import file_utils
from support import SPECS, mlp, parquet, random_images, write, write_idx

import mlpspec
from mlpspec.backends.keras.named_sets import load_named_set
from mlpspec.common.progress import Progress
from mlpspec.plan import Reading


@pytest.fixture
def cache(monkeypatch):
    def refuse(*_):
        raise OSError("the network is unreachable")

    Path("home/datasets").mkdir(parents=True)
    monkeypatch.setattr(file_utils.config, "keras_home", lambda: "home")
    monkeypatch.setattr(file_utils, "validate_file", lambda *_, **__: True)
    monkeypatch.setattr(file_utils, "urlretrieve", refuse)
    return Path("home/datasets")


def test_mnist_trains_from_the_cache(cache):
    (x_train, y_train), (x_test, y_test) = random_images(100), random_images(20, 1)
    np.savez(cache / "mnist.npz", x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test)
    run = mlpspec.compile(SPECS / "mnist_tanh.mlp", set={"train.epochs": 1}).run()
    assert run.plan.data.rows == {"train": 90, "validation": 10, "test": 20}
    assert run.stored_predictions("test")["label_actual"].to_list() == [str(label) for label in y_test]


def test_fashion_mnist_has_flat_images_and_a_test_part(cache):
    images, labels = random_images(12)
    for part in ("train", "t10k"):
        write_idx(cache / f"fashion-mnist/{part}-images-idx3-ubyte.gz", images)
        write_idx(cache / f"fashion-mnist/{part}-labels-idx1-ubyte.gz", labels)
    tables = load_named_set("fashion_mnist", Reading())
    np.testing.assert_array_equal(tables.test.columns["image"].to_numpy(), images.reshape(12, 784))
    assert tables.rows.columns["label"].to_list() == labels.tolist()


def test_imdb_gives_the_same_features_as_its_raw_text(cache):
    words = ["the", "film", "isn't", "good", "bad", "br", "plot"]
    random = np.random.default_rng(0)
    reviews = np.array([random.integers(1, 8, random.integers(2, 9)).tolist() for _ in range(30)], dtype=object)
    np.savez(
        cache / "imdb.npz", x_train=reviews, y_train=np.arange(30) % 2, x_test=reviews[:4], y_test=np.arange(4) % 2
    )
    write(cache / "imdb_word_index.json", json.dumps({word: rank for rank, word in enumerate(words, 1)}))
    (shuffled, labels), _ = keras.datasets.imdb.load_data(num_words=100)
    raw = [", ".join(words[number - 4].title() for number in review[1:]) + "!" for review in shuffled]
    text = (
        "data { source = imdb validation = first(10) } model { input w = text -> count output "
        "label = w -> dense(1, sigmoid) }"
    )
    encoded = []
    for data in (None, parquet(text=raw, label=labels)):
        plan, dataset = mlpspec.compile(text, data).with_data(Progress())
        encoded.append(dataset.fitted.encode(plan, dataset.parts["train"]))
    assert encoded[0].inputs[0].dense().sum() == sum(len(review) - 1 for review in shuffled[10:])
    np.testing.assert_array_equal(encoded[0].inputs[0].dense(), encoded[1].inputs[0].dense())
    np.testing.assert_array_equal(encoded[0].targets[0].dense(), encoded[1].targets[0].dense())


def test_a_failed_download_names_the_data_option(cache):
    result = mlp("run", SPECS / "imdb.mlp")
    assert result.exit_code == 1
    assert "--data" in result.stderr
    assert "imdb.mlp:4:12" in result.stderr
    assert not Path("runs").exists()
