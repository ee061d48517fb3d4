"""What every peer gets: the plan's layers, and the rows already encoded as mlpspec encodes them."""

import json
import sys
import time
from pathlib import Path

import numpy as np

FOLDER = Path(sys.argv[1])
PLAN = json.loads((FOLDER / "run/plan.json").read_text())
INPUTS, LAYERS, OUTPUTS = (PLAN["model"][key] for key in ("inputs", "layers", "outputs"))
BATCH, EPOCHS, OPTIMIZER = (PLAN["train"][key] for key in ("batch_size", "epochs", "optimizer"))
SETTINGS = OPTIMIZER["arguments"]
SCHEDULED = isinstance(SETTINGS["learning_rate"], dict)
RATE = SETTINGS["learning_rate"]["arguments"]["initial_learning_rate"] if SCHEDULED else SETTINGS["learning_rate"]
WIDTHS = {it["keras_name"]: it["width"] for it in INPUTS + LAYERS}
PARTS = [part for part in ("train", "validation") if PLAN["data"]["rows"].get(part)]
STEPS = -(-PLAN["data"]["rows"]["train"] // BATCH)


def load(part):
    """Inputs and targets. A sparse input is (values, columns, row starts), and a class is its number."""
    with np.load(FOLDER / "program.npz") as data:
        rows, inputs, targets = PLAN["data"]["rows"][part], [], []
        for declared in INPUTS:
            values = data[key := f"{part}/{declared['keras_name']}"]
            if declared["sparse"]:
                values = values, data[f"{key}.columns"], np.searchsorted(data[f"{key}.rows"], np.arange(rows + 1))
            elif f"{key}.scale" in data:
                values = values * data[f"{key}.scale"] + data[f"{key}.offset"]
            inputs.append(values)
        for output in OUTPUTS:
            values = data[f"{part}/{output['keras_name']}"]
            if output["scale_target"]:
                trained = data[f"train/{output['keras_name']}"]
                values = (values - trained.mean()) / trained.std()
            targets.append(values if output["task"] == "classes" else values.astype("float32"))
    return inputs, targets


def quality(predicted, truth):
    """Accuracy or R² of the first output, from its logits or its scaled numbers."""
    predicted, truth, task = np.asarray(predicted), np.asarray(truth), OUTPUTS[0]["task"]
    if task == "numbers":
        return float(1 - ((predicted - truth) ** 2).mean() / truth.var())
    return float(((predicted.argmax(axis=1) if task == "classes" else predicted > 0) == truth).mean())


def outpaced(ends):
    """Whether the two epochs after the first both took more than the seconds that the command line allows."""
    return len(ends) == 3 and min(np.diff(ends)) > float(sys.argv[2])


def report(name, ends, score):
    """A peer that stopped early has no score to compare."""
    found = {"peer": name, "seconds": np.diff(ends).tolist(), "quality": score() if len(ends) == EPOCHS else None}
    print(json.dumps(found), flush=True)


def timed(name, epoch, score):
    ends = []
    while len(ends) < EPOCHS and not outpaced(ends):
        epoch()
        ends.append(time.perf_counter())
    report(name, ends, score)
