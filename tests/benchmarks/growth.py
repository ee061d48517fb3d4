"""Time and memory at a usual size and at ten times it, by command."""

from processes import MLP, measure
from workloads import TABLE, made_up_table

USUAL = {"rows": 20_000, "columns": 200, "layers": 10}


def measured(scratch, rows, columns, layers):
    spec, table, run = scratch / "spec.mlp", scratch / "table.csv", scratch / "run"
    spec.write_text(TABLE.format(f"repeat({layers}, dense(64, relu))", 128))
    made_up_table(rows, columns).write_csv(table, float_precision=3)
    commands = {
        "init": ["init", table, "--target", "y"],
        "check": ["check", spec, "--data", table],
        "run": ["run", spec, "--data", table, "--out", run],
        "predict": ["predict", run, table, "--out", scratch / "out.csv"],
        "evaluate": ["evaluate", run, table],
    }
    return {name: measure([*MLP, *arguments]) for name, arguments in commands.items()}


def growth(scratches):
    yield [
        "Seconds, peak MB",
        ", ".join(f"{count:,} {it}" for it, count in USUAL.items()),
        *(f"10× {it}" for it in USUAL),
    ]
    sizes = [USUAL, *(USUAL | {name: 10 * count} for name, count in USUAL.items())]
    results = [measured(next(scratches), **size) for size in sizes]
    for name in results[0]:
        yield [f"`{name}`", *(f"{it[name].seconds:.1f}, {it[name].megabytes:,.0f}" for it in results)]
