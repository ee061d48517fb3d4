"""What saves time around the engine must change nothing else."""

import math
import subprocess
import sys
import threading

import pytest

from mlpspec.training import prefetch


@pytest.mark.parametrize(("worth", "threads"), [(math.inf, 1), (-1, 2)])
def test_only_slow_items_go_to_another_thread_and_all_keep_their_order(worth, threads, monkeypatch):
    monkeypatch.setattr(prefetch, "_WORTH_A_THREAD_SECONDS", worth)
    numbers, makers = zip(*prefetch.prefetched((it, threading.get_ident()) for it in range(5)), strict=True)
    assert numbers == (0, 1, 2, 3, 4)
    assert len(set(makers)) == threads


@pytest.mark.parametrize("claimed", [False, True])
def test_keras_goes_without_scikit_learn_only_in_our_own_process(claimed):
    program = f"""
import sys
from mlpspec.common.process import claim_process
if {claimed}:
    claim_process()
from mlpspec.backends.keras.libraries import keras
print("sklearn" in sys.modules)
from sklearn.base import BaseEstimator
print(issubclass(keras.wrappers.SKLearnClassifier, BaseEstimator))
"""
    done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True)
    assert done.stdout.split() == [str(not claimed)] * 2
