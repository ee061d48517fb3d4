"""Predicts diamonds' prices with pandas and `model.predict`: RUN_FOLDER ROWS.csv OUT.csv."""

import json
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd

run, table, blocks = Path(sys.argv[1]), pd.read_csv(sys.argv[2]), []
for feature in json.loads((run / "encoders.json").read_text())["inputs"]["x"]:
    column = table[feature["columns"][0]]
    if feature["lookup"]:
        blocks.append(pd.get_dummies(pd.Categorical(column.str.lower(), feature["lookup"]["categories"])))
    else:
        fill, affine, clip = feature["steps"]
        scaled = column.fillna(fill["values"][0]) * affine["scale"][0] + affine["offset"][0]
        blocks.append(scaled / np.hypot(1, scaled / clip["limit"]))
x = pd.concat(blocks, axis=1).to_numpy("float32")
prices = keras.saving.load_model(run / "model.keras").predict(x, batch_size=8192, verbose=0)
pd.DataFrame(prices, columns=["price"]).to_csv(sys.argv[3], index=False)
