"""The native engine on any processor, with any threads, and with memory that is guarded."""

import ctypes
import re
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from llvmlite import binding as llvm
from llvmlite import ir
from native_support import (
    ROWS,
    assert_matches_fit,
    guard_pages,
    needs_guard_pages,
    prepared,
    trainable_specs,
    trained,
)
from support import ROOT

from mlpspec import MlpError
from mlpspec.backends.native import engine as native
from mlpspec.backends.native import origin
from mlpspec.backends.native.crew import Crew
from mlpspec.backends.native.emitter import library
from mlpspec.backends.native.emitter.driver import write_driver
from mlpspec.backends.native.engine import NativeEngine
from mlpspec.backends.native.sharing import Sharing, choose_sharing
from mlpspec.backends.native.target import Target, host
from mlpspec.data.matrices import Dense

EVERYTHING = """
  input numbers = x
  input picture = pixels -> rescale(1 / 255)
  input words = text -> multi_hot
  input codes = [city, town] -> ordinal
  h = concat(numbers, picture, words -> dense(33), words -> dropout(0.1) -> dense(2), codes -> embedding(3))
    -> periodic(1, 3) -> scale(2)
    -> dense(100, gelu) -> batch_norm -> dropout(0.2) -> dense(170, tanh) -> layer_norm -> gaussian_noise(0.1)
  output kind = h -> dense(3, softmax)
"""
SETTINGS = "batch_size = 50 epochs = 1"


def bits(engine):
    return {name: values.tobytes() for name, values in engine.variables().items()}


@needs_guard_pages
@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("lanes", [16, 8, 4])
def test_random_specs_match_fit_between_guard_pages(lanes, threads):
    # The first example is always the simplest, so it is passed over. Each case has a seed of its own.
    @seed(10 * lanes + threads)
    @settings(max_examples=3, derandomize=False)
    @given(trainable_specs(), st.sampled_from(["batch", "units"]), st.booleans())
    def check(spec, by, at_end):
        if next(examples):
            assert_matches_fit(spec, lanes, Sharing(threads, by), at_end)

    examples = count()
    check()


@needs_guard_pages
def test_threads_that_share_a_kernel_at_an_odd_row_match_fit():
    model = "input x  output flag = x -> dense(292, tanh) -> dense(293, tanh) -> dense(1, sigmoid)"
    assert_matches_fit((model, "epochs = 1 shuffle = false optimizer = sgd"), host().lanes, Sharing(2, "units"), True)


@needs_guard_pages
def test_the_guard_pages_catch_a_loop_that_goes_too_far():
    code = """
import sys; sys.path.insert(0, sys.argv[1])
from native_support import NativeEngine, guard_pages, np, prepared
from mlpspec.backends.native import program
reach = program.bytes_reached
program.bytes_reached = lambda shape, *rest: reach(shape, *rest) - (4 if min(shape) > 1 and shape[1] == 16 else 0)
plan, rows, _ = prepared("input x  output flag = x -> dense(7) -> dense(1, sigmoid)", "batch_size = 16")
with guard_pages():
    engine = NativeEngine(plan, {}, 1)
    engine.train(*engine.pack_for_training(rows, np.arange(16)))
"""
    assert subprocess.run([sys.executable, "-c", code, ROOT / "tests"]).returncode in (-signal.SIGSEGV, -signal.SIGBUS)


@pytest.mark.parametrize("by", ["batch", "units"])
def test_the_results_do_not_depend_on_which_thread_runs_which_part(by, monkeypatch):
    """A lone thread takes the parts of each phase in an order that starts with its own, which would show a race."""
    plan, *parts = prepared(EVERYTHING, SETTINGS)
    together = bits(trained(plan, *parts, cores=3, sharing=Sharing(3, by))[0])
    for thread in range(3):
        monkeypatch.setattr(Crew, "train", lambda _, jobs, steps, thread=thread: jobs[0].work(range(steps), thread))
        assert bits(trained(plan, *parts, sharing=Sharing(3, by))[0]) == together


def test_members_end_the_same_on_any_number_of_cores():
    plan, *parts = prepared("input x  output flag = x -> dense(9) -> dropout(0.5) -> dense(1, sigmoid)", "members = 5")
    first, *others = (trained(plan, *parts, cores=cores) for cores in (1, 2, 3, 8))
    assert all(
        bits(engine) == bits(first[0]) and record["val_loss"] == first[1]["val_loss"] for engine, record in others
    )


def test_plans_that_differ_in_their_rates_share_a_program_and_end_as_they_would_alone():
    def plan_with(drop, penalty, rate):
        layer = f"dense(9, kernel_regularizer = l1({penalty}), activity_regularizer = l2({penalty})) -> dropout({drop})"
        optimizer = f"adamw({rate}, weight_decay = {drop})"
        return prepared(f"input x  output flag = x -> {layer} -> dense(1, sigmoid)", f"optimizer = {optimizer}")

    for rates in (("0.002", "0.03"), ("cosine_decay(0.002)", "cosine_decay(0.03, 7)")):
        trained(*plan_with(0.1, 0.001, rates[0]))
        programs, second = set(native._programs), plan_with(0.4, 0.05, rates[1])
        after_another = trained(*second)[0]
        assert set(native._programs) == programs
        assert "_keras" not in vars(after_another)
        native._programs.clear()
        origin._origins.clear()
        assert bits(trained(*second)[0]) == bits(after_another)


def damaged(examples, how):
    numbers, picture, words, codes = examples.inputs
    if how == "a narrow table":
        numbers = Dense(numbers.values[:, :-1])
    elif how == "a short table":
        picture = picture[:100]
    elif how.startswith("category"):
        codes = Dense(np.where(np.arange(ROWS)[:, None] == 70, np.float32(how.split()[1]), codes.values))
    elif how.startswith("word"):
        words = replace(words, columns=np.where(words.columns == words.columns[5], int(how.split()[1]), words.columns))
    else:
        words = replace(words, starts=words.starts + int(how.split()[1]))
    return replace(examples, inputs=[numbers, picture, words, codes])


@needs_guard_pages
def test_a_bad_index_is_an_error_and_reaches_no_memory():
    plan, train, _ = prepared(EVERYTHING, SETTINGS)
    places, width = plan.model.inputs[3].index_count, plan.model.inputs[2].width
    ways = ["a narrow table", "a short table", f"word {width}", "word -1", "word 2000000000", "starts 1", "starts -9"]
    for how in [*ways, *(f"category {it}" for it in (places, -places - 1, 1e30, "nan", "inf"))]:
        with guard_pages():
            engine, rows = NativeEngine(plan, {}, 2, Sharing(2, "batch")), damaged(train, how)
            with pytest.raises(MlpError, match="the encoded rows do not fit the plan"):
                engine.train(*engine.pack_for_training(rows, np.arange(ROWS)))
            with pytest.raises(MlpError, match="the encoded rows do not fit the plan"):
                engine.evaluate(engine.pack_for_scoring(rows, np.arange(ROWS)))


def test_the_caller_keeps_its_denormal_numbers():
    trained(*prepared("input x  output flag = x -> dense(1, sigmoid)", SETTINGS), cores=1)
    assert ctypes.c_float(1e-40).value * 2 > 0


def test_code_for_arm_compiles(monkeypatch):
    """It is not run."""
    arm, routines = Target("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"), []
    monkeypatch.setattr("mlpspec.backends.native.program.compile_routines", lambda found, _: routines.extend(found))
    monkeypatch.setattr(native, "_programs", {})
    plan, train, _ = prepared(EVERYTHING, SETTINGS)
    engine = NativeEngine(plan, {}, 1, target=arm)
    engine._program(engine.pack_for_training(train, np.arange(50))[0], training=True)
    assert {it.loops for it in routines} == set(library._LOOPS)
    write_driver(driver := ir.Module(), "drive", arm.family)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = arm.machine()
    loops, driver = (
        machine.emit_assembly(library.optimized(it, machine, arm))
        for it in (library.module_of(set(routines), arm), driver)
    )
    assert re.search(r"fmla\s+v\d+\.4s", loops)
    assert re.search(r"msr\s+FPCR", driver)


@pytest.mark.parametrize(
    ("layers", "train", "cores", "expected"),
    [
        ("dense(8)", "", 16, (1, "batch")),
        ("dense(512) -> dense(512)", "", 4, (4, "units")),
        ("dense(512) -> dense(512)", "", 1, (1, "units")),
        ("dense(64) -> dense(64)", "batch_size = 150", 2, (2, "batch")),
        ("dense(8)", "members = 3", 16, (3, "members")),
    ],
)
def test_threads_come_from_the_cores_and_the_work(layers, train, cores, expected):
    plan, *_ = prepared(f"input x  output flag = x -> {layers} -> dense(1, sigmoid)", train)
    assert choose_sharing(plan, cores) == expected
