"""Training, beside the peers: the steady epoch, and the whole process."""

import json
import math
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from limit import peak_flops
from processes import MLP, measure, verdict
from workloads import SPECS, TUTORIALS, spec_and_source

PEERS = Path(__file__).parent / "peers"
PROGRAMS = {
    "jax": ["JAX by hand"],
    "torch": ["PyTorch"],
    "sklearn": ["scikit-learn"],
    "keras": ["model.fit", "Keras tuned", "Keras tuned, XLA"],
}
"""The peers that each program times. The likeliest winners go first, and set the pace for the others."""
COLUMNS = ["model.fit", "Keras tuned", "PyTorch", "scikit-learn", "JAX by hand"]
EPOCHS = 6
OUTPACED = 2.5
"""A peer this many times slower than the fastest peer stops after two timed epochs, and sits out the later rounds."""
OVER_PLAIN_KERAS = {"mnist_tanh": 10, "mnist_deep": 6, "mnist_adam": 2.5, "imdb": 4}
MOST_MEGABYTES = 900


def epoch_flops(plan):
    """Of the dense products, or None if an input is sparse.

    A layer has three in training, or two if it reads an input, which needs no gradient. It has one in validation.
    """
    inputs, layers = ({it["keras_name"]: it for it in plan["model"][key]} for key in ("inputs", "layers"))
    if any(it["sparse"] for it in inputs.values()):
        return None
    dense = [(it["inputs"][0], it["width"]) for it in layers.values() if it["layer"]["name"] == "dense"]
    trained, validated = (plan["data"]["rows"].get(part, 0) for part in ("train", "validation"))
    return sum(
        2 * (inputs | layers)[source]["width"] * units * ((3 - (source in inputs)) * trained + validated)
        for source, units in dense
    )


class Timing(NamedTuple):
    seconds: list
    score: float | None
    megabytes: float


def our_turn(spec, source, run):
    done = measure([*MLP, "run", spec, "--data", source, "--set", f"train.epochs={EPOCHS}", "--out", run, "--json"])
    history = json.loads(done.printed)["history"]
    scores = {key: value for key, value in history[-1].items() if key.endswith(("accuracy", "r2_score"))}
    score = next((value for key, value in scores.items() if key.startswith("val_")), next(iter(scores.values())))
    return Timing([record["seconds"] for record in history[1:]], score, done.megabytes)


def peers_turn(peers, peers_python, scratch):
    """Adds a timing to each peer that is still in the race. `peers` is empty in the first round."""
    first = not peers
    racing = [peer for peer, timings in peers.items() if median_epoch(timings[:1]) <= OUTPACED * fastest(peers, 1)]
    for library, variants in PROGRAMS.items():
        if chosen := [it for it in variants if first or it in racing]:
            # Keras imports what it finds, so it runs here, away from the other peers.
            python = sys.executable if library == "keras" else peers_python
            allowed = OUTPACED * fastest(peers) if first else math.inf
            done = measure([python, PEERS / f"with_{library}.py", scratch, str(allowed), *chosen])
            for found in map(json.loads, done.printed.splitlines()):
                peers[found["peer"]].append(Timing(found["seconds"], found["quality"], done.megabytes))


def fastest(peers, rounds=None):
    return min((median_epoch(timings[:rounds]) for timings in peers.values()), default=math.inf)


def race(name, data, peers_python, rounds, scratch):
    """The sides take turns, since a virtual machine's speed changes from one minute to the next."""
    spec, source = spec_and_source(name, data, scratch)
    ours, peers = [our_turn(spec, source, scratch / "run")], defaultdict(list)
    # This leaves the encoded rows beside the program, for the peers.
    measure([*MLP, "export", scratch / "run", "--to", "python", "--out", scratch / "program.py"])
    peers_turn(peers, peers_python, scratch)
    for turn in range(1, rounds):
        ours.append(our_turn(spec, source, scratch / f"run_{turn}"))
        peers_turn(peers, peers_python, scratch)
    return ours, peers


def steady_epochs(names, data, peers_python, rounds, scratches):
    rate = peak_flops()
    limit = f"Of {rate / 1e9:.0f} GFLOP/s"
    yield ["Workload", "mlpspec, s", *COLUMNS, limit, "Target", "Score: ours, peers'", "Peak MB: ours, least peer's"]
    for name, scratch in zip(names, scratches, strict=False):
        ours, peers = race(name, data, peers_python, rounds, scratch)
        flops = epoch_flops(json.loads((scratch / "run/plan.json").read_text()))
        share, lead = (flops or 0) / rate / median_epoch(ours), min(speed_up(it, ours) for it in peers.values())
        # A peer that has several variants counts with its fastest.
        variants = ([timings for peer, timings in peers.items() if peer.startswith(it)] for it in COLUMNS)
        theirs = [timing for timings in peers.values() for timing in timings]
        scores = [it.score for it in theirs if it.score is not None]
        yield [
            name,
            f"{median_epoch(ours):.3g}",
            *(ratio(min(it, key=median_epoch), ours) if it else "" for it in variants),
            f"{share:.0%}" if flops else "",
            verdict(lead >= 2 or (share >= 0.75 and lead >= 1.1)),
            f"{ours[0].score:.3f}, {min(scores):.3f}–{max(scores):.3f}",
            f"{max(it.megabytes for it in ours):,.0f}, {min(it.megabytes for it in theirs):,.0f}",
        ]


def median_epoch(timings):
    return statistics.median(seconds for timing in timings for seconds in timing.seconds)


def speed_up(theirs, ours):
    """Of the medians over the rounds that the peer took part in."""
    return median_epoch(theirs) / median_epoch(ours[: len(theirs)])


def ratio(theirs, ours):
    """In brackets, the lowest and the highest of a single round, if there were several."""
    rounds = [speed_up([their], [our]) for their, our in zip(theirs, ours, strict=False)]
    return f"{speed_up(theirs, ours):.2f}×" + f" ({min(rounds):.1f}–{max(rounds):.1f})" * (len(rounds) > 1)


def whole_processes(names, data, scratches):
    """The plain Keras program is the exported one, which starts from rows that are already encoded."""
    yield [
        "Spec",
        "`mlp run`, s",
        "Plain Keras, s",
        "Ratio",
        "Target",
        "Peak MB: ours, theirs",
        f"Under {MOST_MEGABYTES} MB",
        "Accuracy: ours, theirs",
    ]
    for name, scratch in zip([it for it in names if it in TUTORIALS], scratches, strict=False):
        spec, source = spec_and_source(name, data, scratch)
        ours = measure([*MLP, "run", spec, "--data", source, "--out", scratch / "run", "--json"])
        measure([*MLP, "export", scratch / "run", "--to", "python", "--out", scratch / "program.py"])
        theirs = measure([sys.executable, scratch / "program.py"])
        part, _, scores = theirs.printed.decode().splitlines()[-1].partition(" ")
        accuracies = (
            json.loads(ours.printed)["metrics"][part]["accuracy"],
            json.loads(scores.replace("'", '"'))["accuracy"],
        )
        lead, target = theirs.seconds / ours.seconds, OVER_PLAIN_KERAS[name]
        yield [
            name,
            f"{ours.seconds:.1f}",
            f"{theirs.seconds:.1f}",
            f"{lead:.1f}×",
            f"{target}×: {verdict(lead >= target)}",
            f"{ours.megabytes:,.0f}, {theirs.megabytes:,.0f}",
            verdict(ours.megabytes < MOST_MEGABYTES),
            "{:.3f}, {:.3f}".format(*accuracies),
        ]


def start_up(scratch):
    yield ["Process", "Median of 3, s"]
    commands = {
        "`import keras`": [sys.executable, "-c", "import keras"],
        "`mlp run specs/penguins.mlp`": [*MLP, "run", SPECS / "penguins.mlp"],
    }
    for name, command in commands.items():
        yield [name, f"{statistics.median(measure(command, cwd=scratch).seconds for _ in range(3)):.1f}"]
