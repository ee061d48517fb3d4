"""The most float32 operations a second that this machine can do: multiply-adds that never leave the registers."""

import ctypes
import os
import timeit
from concurrent.futures import ThreadPoolExecutor

from llvmlite import binding, ir

TURNS = 30_000_000


def busy_loop(lanes, sums):
    """`sums` vectors that do not wait for each other. They start from memory and end there, so none is folded away."""
    module, vector, count = ir.Module(), ir.VectorType(ir.FloatType(), lanes), ir.IntType(32)
    fused = ir.Function(module, ir.FunctionType(vector, [vector] * 3), f"llvm.fma.v{lanes}f32")
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [vector.as_pointer()]), "busy")
    before, loop, after = (function.append_basic_block() for _ in range(3))
    code = ir.IRBuilder(before)
    places = [code.gep(function.args[0], [count(index)]) for index in range(sums + 1)]
    factor, *starts = (code.load(place, align=4) for place in places)
    code.branch(loop)
    code.position_at_end(loop)
    carried = [code.phi(it.type) for it in (count(0), *starts)]
    turn, totals = code.add(carried[0], count(1)), [code.call(fused, [factor, factor, it]) for it in carried[1:]]
    for value, first, following in zip(carried, (count(0), *starts), (turn, *totals), strict=True):
        value.add_incoming(first, before)
        value.add_incoming(following, loop)
    code.cbranch(code.icmp_unsigned("<", turn, count(TURNS)), loop, after)
    code.position_at_end(after)
    for total, place in zip(totals, places[1:], strict=True):
        code.store(total, place, align=4)
    code.ret_void()
    return module


def peak_flops():
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features()
    # Enough sums to hide the latency, and few enough for the registers: AVX2 has 16 of them, and the others 32.
    lanes, sums = (16, 24) if features.get("avx512f") else (8, 12) if features.get("avx") else (4, 24)
    machine = binding.Target.from_default_triple().create_target_machine(
        binding.get_host_cpu_name(), features.flatten(), jit=True
    )
    cores = len(os.sched_getaffinity(0))
    memories = [(ctypes.c_float * (lanes * (sums + 1)))(*[0.01] * lanes) for _ in range(cores)]
    module = binding.parse_assembly(str(busy_loop(lanes, sums)))
    with binding.create_mcjit_compiler(module, machine) as compiled, ThreadPoolExecutor(cores) as threads:
        compiled.finalize_object()
        busy = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(compiled.get_function_address("busy"))
        seconds = min(timeit.repeat(lambda: list(threads.map(busy, memories)), number=1, repeat=15))
    return 2 * lanes * sums * TURNS * cores / seconds
