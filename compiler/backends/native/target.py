"""The processor that code is made for."""

from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding as llvm


class Target(NamedTuple):
    triple: str
    processor: str
    features: str

    @property
    def family(self) -> str:
        machine = self.triple.partition("-")[0]
        return {"x86_64": "x86", "aarch64": "arm", "arm64": "arm"}.get(machine, machine)

    @property
    def lanes(self) -> int:
        """The float32 values in a vector: AVX-512, AVX2, or the 128 bits of NEON and SSE."""
        return 16 if self._has("avx512f") else 8 if self._has("avx2") else 4

    @property
    def registers(self) -> int:
        return 32 if self._has("avx512f") or self.family == "arm" else 16

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    def machine(self) -> Any:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.processor, self.features, opt=2, jit=True)


@cache
def host() -> Target:
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
