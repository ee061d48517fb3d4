"""The vector functions, against NumPy in float64, over all of float32's range."""

import ctypes
import math

import numpy as np
import pytest
from llvmlite import ir
from native_support import target_with

from mlpspec.backends.native.emitter import library
from mlpspec.backends.native.emitter.code import Code
from mlpspec.backends.native.emitter.driver import denormals_flushed
from mlpspec.backends.native.emitter.functions import FUNCTIONS

TINY = float(np.finfo(np.float32).tiny)
# Every 4,099th bit pattern, which takes in NaNs, then the places where the functions bend, and the special values.
EVERY_SIZE = np.arange(0, 2**32, 4099, dtype=np.uint64).astype(np.uint32).view(np.float32)
SPECIAL = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, TINY, np.finfo(np.float32).max, 88.72283, 88.72284]
X = np.concatenate([EVERY_SIZE, np.linspace(-100, 100, 400_001, dtype=np.float32), np.float32(SPECIAL)])
X = X[~((np.abs(X) < TINY) & (X != 0))]
ORACLES = {"exp": np.exp, "expm1": np.expm1, "log": np.log, "log1p": np.log1p, "tanh": np.tanh}


def computed(function, x, lanes):
    target, values = target_with(lanes), np.append(x, np.zeros(lanes, np.float32))
    code = Code(module := ir.Module(), "apply", 1)
    with denormals_flushed(code, target.family), code.loop(0, len(x), lanes) as at:
        place = code.memory(code.parameters[0], "float32").at(at)
        place.store(function(place.load(lanes)))
    code.finish()
    engine = library.loaded(module, target)
    ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(engine.get_function_address("apply"))(values.ctypes.data)
    return values[: len(x)]


def assert_close(ours, oracle, x, rtol, atol=2 * TINY):
    """Infinities and NaNs must be in the same places."""
    with np.errstate(all="ignore"):
        exact = oracle(x.astype(np.float64))
        np.testing.assert_allclose(ours, np.where(np.isinf(np.float32(exact)), np.float32(exact), exact), rtol, atol)


@pytest.mark.parametrize("lanes", [16, 8, 4])
class TestAtEachWidth:
    @pytest.mark.parametrize("name", ORACLES)
    def test_exponentials_and_logarithms(self, name, lanes):
        assert_close(computed(FUNCTIONS[name], X, lanes), ORACLES[name], X, rtol=5e-7)

    def test_the_error_function(self, lanes):
        """Keras's `gelu` takes its complement. Far out, that has the rounding error of x² in its exponent."""
        complement = computed(FUNCTIONS["erfc"], X, lanes)
        assert_close(1 - complement.astype(np.float64), np.vectorize(math.erf), X, rtol=0, atol=4e-7)
        assert_close(complement, np.vectorize(math.erfc), X, rtol=1e-5, atol=30 * TINY)

    @pytest.mark.parametrize("name", ["sin", "cos"])
    def test_waves(self, name, lanes):
        x = X[~(np.isfinite(X) & (np.abs(X) > 5_000))]
        assert_close(computed(FUNCTIONS[name], x, lanes), getattr(np, name), x, rtol=0, atol=3e-7)

    def test_powers(self, lanes):
        x = X[~(X < 0) & ~(np.isfinite(X) & (X > 1e30))]
        ours = computed(lambda base: FUNCTIONS["power"](base, base.number(0.7)), x, lanes)
        assert_close(ours, lambda base: base ** float(np.float32(0.7)), x, rtol=1e-5)

    def test_maximum_and_minimum_keep_a_nan(self, lanes):
        ours = computed(lambda x: x.number(-1).maximum(x).minimum(1) + x.maximum(2), X, lanes)
        assert_close(ours, lambda x: np.clip(x, -1, 1) + np.maximum(x, 2), X, rtol=2e-7)
