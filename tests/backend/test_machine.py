import loky
import psutil
import pytest
from support import write

from mlpspec.common.machine import core_count, memory_bytes

VERSION_2 = "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"
VERSION_1 = (
    "31 20 0:27 {0} /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 20 0:28 {0} /cg/the\\040memory rw - cgroup cgroup rw,memory\n"
    "33 20 0:29 {0} /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
)
IN_VERSION_1 = "5:cpuset:/other\n4:memory:/pod/job\n3:cpu,cpuacct:/pod/job\n0::/\n"
TREES = {
    "version 2, where the parent is stricter": (
        (VERSION_2, "0::/pod/job\n"),
        {"pod/memory.max": "3000", "pod/job/memory.max": "5000", "pod/job/memory.high": "max", "other/memory.max": "1"}
        | {"pod/cpu.max": "250000 100000", "pod/job/cpu.max": "max 100000"},
        (3000, 3),
    ),
    "version 2, in a namespace": ((VERSION_2, "0::/\n"), {"memory.max": "700", "cpu.max": "5000 100000"}, (700, 1)),
    "version 2, with no limit": ((VERSION_2, "0::/\n"), {"memory.max": "max", "cpu.max": "max 100000"}, (None, 64)),
    "version 1, nested": (
        (VERSION_1.format("/"), IN_VERSION_1),
        {"the memory/pod/memory.limit_in_bytes": "900", "the memory/pod/job/memory.limit_in_bytes": str(2**63 - 4096)}
        | {"cpu,cpuacct/pod/cpu.cfs_quota_us": "-1", "cpu,cpuacct/pod/cpu.cfs_period_us": "100000"}
        | {"cpu,cpuacct/pod/job/cpu.cfs_quota_us": "200000", "cpu,cpuacct/pod/job/cpu.cfs_period_us": "50000"},
        (900, 4),
    ),
    "version 1, with only a part mounted": (
        (VERSION_1.format("/pod"), IN_VERSION_1),
        {"the memory/job/memory.limit_in_bytes": "800"},
        (800, 64),
    ),
    "no cgroups": (("", ""), {}, (None, 64)),
}


@pytest.mark.parametrize("tree", TREES)
def test_memory_and_cores_are_the_strictest_limits_above_the_process(tree, tmp_path, monkeypatch):
    (mounts, memberships), limits, (memory, cores) = TREES[tree]
    write("proc/self/mountinfo", mounts)
    write("proc/self/cgroup", memberships)
    for name, limit in limits.items():
        write(f"cg/{name}", f"{limit}\n")
    monkeypatch.setattr(loky, "cpu_count", lambda: 64)
    assert (memory_bytes(tmp_path), core_count(tmp_path)) == (memory or psutil.virtual_memory().total, cores)
