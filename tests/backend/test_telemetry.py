from support import python

SWITCHES = {"ORT_DISABLE_TELEMETRY": "1", "RAY_USAGE_STATS_ENABLED": "0", "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0"}


def test_telemetry_is_off_before_any_library_that_has_it_loads(monkeypatch):
    for name in SWITCHES:
        monkeypatch.delenv(name)
    printed = python(
        "import os, sys, mlpspec\n"
        "assert not {'onnxruntime', 'ray', 'tensorflow'} & sys.modules.keys()\n"
        "print(*map(os.environ.get, sys.argv[1:]))",
        *SWITCHES,
    )
    assert printed.split() == list(SWITCHES.values())
