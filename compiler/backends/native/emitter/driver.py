"""The one function that Python calls. Any number of threads may run it on the same job, and they share the work.

A turn is one phase of one step. A thread claims its own part of each turn and runs it. It then waits for the other
parts, and takes any that nobody has claimed. So a thread that has no core holds the others up for one part at most,
and the results never depend on which thread ran what.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from ..calling import CALLS, CLAIMED, COUNTER_WORDS, COUNTERS, DONE, FAULT, LENGTH, PARTS, PHASES, ROUTINE
from .code import Code, Local, Matrix
from .values import Value, call

_SPINS_BEFORE_TAKING = 24
_SPINS_BEFORE_SLEEPING = 8_000
_X86_FLUSH_TO_ZERO = 0x9FC0
_ARM_FLUSH_TO_ZERO = 1 << 24
_WORD, _VOID = ir.IntType(64), ir.VoidType()


def write_driver(module: Any, name: str, family: str) -> None:
    """drive(job, thread, turn, end) gives the turn that it got to: short of the end, if the thread had better sleep."""
    code = Code(module, name, 4)
    address, thread, first, end = code.parameters
    job = code.memory(address)
    parts, phases, counters = job[PARTS], job[PHASES], code.memory(job[COUNTERS], stride=COUNTER_WORDS)
    reached, leave = code.local(end), code.function.append_basic_block()
    with denormals_flushed(code, family):
        with code.loop(first, end) as turn, code.loop(0, parts) as distance:
            part = (thread + distance).apply("remainder", parts)
            own, spins = counters.at(part), code.local(code.index(0))
            with _until(code, lambda: _atomic(code, own.at(0, DONE)) > turn):
                may_take = distance.equals(0) | (spins.get() > _SPINS_BEFORE_TAKING)
                with (
                    code.when(may_take & _atomic(code, own.at(0, CLAIMED)).equals(turn)),
                    code.when(_claim(code, own.at(0, CLAIMED), turn)),
                ):
                    calls = code.memory(job[CALLS])[turn.apply("remainder", phases) * parts + part]
                    _run(code, code.local(calls), turn / phases, address + 8 * FAULT)
                    code.builder.atomic_rmw("xchg", own.at(0, DONE).pointer, (turn + 1).raw, "release")
                    spins.set(code.index(-1))
                with code.when(spins.get() > _SPINS_BEFORE_SLEEPING):
                    reached.set(turn)
                    code.builder.branch(leave)
                with code.when(spins.get() >= 0):
                    _pause(code, family)
                spins.set(spins.get() + 1)
        code.builder.branch(leave)
        code.builder.position_at_end(leave)
    code.finish(reached.get())


@contextmanager
def _until(code: Code, is_over: Callable[[], Value]) -> Iterator[None]:
    test, body, after = (code.function.append_basic_block() for _ in range(3))
    code.builder.branch(test)
    code.builder.position_at_end(test)
    code.builder.cbranch(is_over().raw, after, body)
    code.builder.position_at_end(body)
    yield
    code.builder.branch(test)
    code.builder.position_at_end(after)


def _run(code: Code, record: Local, step: Value, fault: Value) -> None:
    with _until(code, lambda: code.memory(record.get())[ROUTINE].equals(0)):
        words, kind = code.memory(record.get()), ir.FunctionType(_WORD, [_WORD] * 3)
        routine = code.builder.inttoptr(words[ROUTINE].raw, kind.as_pointer())
        code.builder.call(routine, [record.get().raw, step.raw, fault.raw])
        record.set(record.get() + words[LENGTH] * 8)


def _atomic(code: Code, counter: Matrix) -> Value:
    return code.index(0).of(code.builder.load_atomic(counter.pointer, "acquire", 8, typ=_WORD))


def _claim(code: Code, counter: Matrix, turn: Value) -> Value:
    outcome = code.builder.cmpxchg(counter.pointer, turn.raw, (turn + 1).raw, "acquire", "monotonic")
    return turn.of(code.builder.extract_value(outcome, 1), "bool")


def _pause(code: Code, family: str) -> None:
    if family == "x86":
        call(code.builder, "llvm.x86.sse2.pause", _VOID, [])
    elif family == "arm":
        call(code.builder, "llvm.aarch64.isb", _VOID, [ir.IntType(32)(15)])


@contextmanager
def denormals_flushed(code: Code, family: str) -> Iterator[None]:
    """As in TensorFlow: arithmetic on them is slow. The caller gets its own mode back."""
    builder = code.builder
    if family == "x86":
        modes = code.scratch((2, 1), "int32")
        call(builder, "llvm.x86.sse.stmxcsr", _VOID, [modes.pointer])
        modes.at(1).store(code.constant(_X86_FLUSH_TO_ZERO, "int32"))
        call(builder, "llvm.x86.sse.ldmxcsr", _VOID, [modes.at(1).pointer])
        yield
        call(builder, "llvm.x86.sse.ldmxcsr", _VOID, [modes.pointer])
    elif family == "arm":
        theirs = call(builder, "llvm.aarch64.get.fpcr", _WORD, [])
        call(builder, "llvm.aarch64.set.fpcr", _VOID, [builder.or_(theirs, _WORD(_ARM_FLUSH_TO_ZERO))])
        yield
        call(builder, "llvm.aarch64.set.fpcr", _VOID, [theirs])
    else:
        yield
