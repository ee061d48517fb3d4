"""Compiles routines with LLVM, and keeps them for every program of this process that needs the same ones."""

import ctypes
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from cachetools import LRUCache
from llvmlite import binding as llvm
from llvmlite import ir

from ..schedule.routines import Routine
from ..target import Target
from . import blocks, lookups, loops, philox, products
from .driver import write_driver
from .frame import Frame

_LOOPS: dict[str, Callable[[Frame], None]] = {
    it.__name__: it
    for it in (
        *(loops.pointwise, loops.reduce, loops.transpose, loops.stack, loops.pack, loops.emit),
        *(lookups.fetch, lookups.take, lookups.spread, lookups.densify, products.product, philox.random),
        *(blocks.block_product, blocks.block_dots),
    )
}
_MOST_ROUTINES = 2_000


class Compiled(NamedTuple):
    address: int
    owner: Any
    """The code is freed when nothing holds this any more."""


_compiled: LRUCache[tuple[Target, Routine], Compiled] = LRUCache(_MOST_ROUTINES)
_compiling = threading.Lock()


def compile_routines(routines: Iterable[Routine], target: Target) -> dict[Routine, Compiled]:
    with _compiling:
        known = {it: _compiled.get((target, it)) for it in routines}
        found = {routine: compiled for routine, compiled in known.items() if compiled}
        if new := [it for it in known if it not in found]:
            engine = loaded(module_of(new, target), target)
            for number, routine in enumerate(new):
                found[routine] = Compiled(engine.get_function_address(f"routine{number}"), engine)
                _compiled[target, routine] = found[routine]
        return found


def module_of(routines: Iterable[Routine], target: Target) -> Any:
    module = ir.Module()
    for number, routine in enumerate(routines):
        frame = Frame(module, f"routine{number}", routine, target)
        _LOOPS[routine.loops](frame)
        frame.finish()
    return module


@cache
def driver(target: Target) -> Callable[[int, int, int, int], int]:
    """Python's lock is released while it runs."""
    write_driver(module := ir.Module(), "drive", target.family)
    with _compiling:
        engine = loaded(module, target)
    function: Any = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(engine.get_function_address("drive"))
    function.owner = engine
    return function  # type: ignore[no-any-return]


def optimized(module: Any, machine: Any, target: Target) -> Any:
    """The loops are already as they should be. This only puts local variables in registers, and tidies up."""
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    parsed = llvm.parse_assembly(str(module))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return parsed


def loaded(module: Any, target: Target) -> Any:
    machine = target.machine()
    engine = llvm.create_mcjit_compiler(optimized(module, machine, target), machine)
    engine.finalize_object()
    return engine
