"""scikit-learn, for the plain classifiers that it can express. It has no validation, and Adam in place of RMSprop."""

import job
import numpy as np
from scipy import sparse
from sklearn.neural_network import MLPClassifier


def arrays(part):
    (x,), (y,) = job.load(part)
    return sparse.csr_matrix(x, (len(y), job.INPUTS[0]["width"])) if job.INPUTS[0]["sparse"] else x, y.ravel()


kinds = {layer["layer"]["name"] for layer in job.LAYERS}
hidden = [layer for layer in job.LAYERS if layer["layer"]["name"] == "dense"][:-1]
activation = (hidden[0]["layer"]["arguments"]["activation"] or {"name": "relu"})["name"]
if kinds <= {"dense", "relu", "softmax"} and activation in ("relu", "tanh") and job.OUTPUTS[0]["task"] != "numbers":
    model = MLPClassifier(
        [layer["width"] for layer in hidden],
        activation,
        solver="sgd" if job.OPTIMIZER["name"] == "sgd" else "adam",
        alpha=0,
        batch_size=job.BATCH,
        learning_rate_init=job.RATE,
        momentum=job.SETTINGS.get("momentum", 0),
        nesterovs_momentum=False,
    )
    (x, y), held_out = arrays("train"), arrays(job.PARTS[-1])
    classes = np.unique(y)
    job.timed("scikit-learn", lambda: model.partial_fit(x, y, classes=classes), lambda: model.score(*held_out))
