"""PyTorch: tensors in memory, no DataLoader, fused optimizers, and an EmbeddingBag for sparse rows."""

import job
import torch
from torch import nn
from torch.nn import functional

SPARSE = {it["keras_name"] for it in job.INPUTS if it["sparse"]}
ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "gelu": nn.GELU, "silu": nn.SiLU, "elu": nn.ELU}


class SparseLinear(nn.Linear):
    def __init__(self, inputs, units):
        super().__init__(inputs, units)
        self.weight = nn.Parameter(self.weight.detach().T.contiguous())

    def forward(self, rows):
        values, columns, starts = rows
        return functional.embedding_bag(columns, self.weight, starts, mode="sum", per_sample_weights=values) + self.bias


def module(layer):
    name, arguments, width = layer["layer"]["name"], layer["layer"]["arguments"], job.WIDTHS[layer["inputs"][0]]
    if name == "dense":
        linear = (SparseLinear if layer["inputs"][0] in SPARSE else nn.Linear)(width, layer["width"])
        nn.init.xavier_uniform_(linear.weight)
        activation = ACTIVATIONS.get((arguments["activation"] or {}).get("name"))
        return nn.Sequential(linear, activation()) if activation else linear
    if name == "embedding":
        table = nn.Embedding(layer["parameters"] // arguments["output_dim"], arguments["output_dim"])
        nn.init.uniform_(table.weight, -0.05, 0.05)
        return nn.Sequential(table, nn.Flatten())
    if name == "dropout":
        return nn.Dropout(arguments["rate"])
    norm = {"batch_norm": nn.BatchNorm1d, "layer_norm": nn.LayerNorm}.get(name)
    return norm(width) if norm else ACTIVATIONS.get(name, nn.Identity)()


def forward(inputs):
    tensors = {it["keras_name"]: values for it, values in zip(job.INPUTS, inputs, strict=True)}
    for layer, step in zip(job.LAYERS, modules, strict=True):
        first, *others = (tensors[name] for name in layer["inputs"])
        merged = torch.cat([first, *others], 1) if layer["layer"]["name"] == "concat" else sum(others, first)
        tensors[layer["keras_name"]] = merged if others else step(first)
    return [tensors[output["layer"]] for output in job.OUTPUTS]


def loss_of(inputs, targets):
    losses = {
        "categorical_crossentropy": functional.cross_entropy,
        "binary_crossentropy": functional.binary_cross_entropy_with_logits,
        "mean_squared_error": functional.mse_loss,
        "huber": functional.huber_loss,
    }
    first, *others = (
        losses[it["loss"]["name"]](p, y) for it, p, y in zip(job.OUTPUTS, forward(inputs), targets, strict=True)
    )
    return sum((it["weight"] * loss for it, loss in zip(job.OUTPUTS[1:], others, strict=True)), first)


def take(values, rows):
    if not isinstance(values, list):
        return values.index_select(0, rows)
    values, columns, starts = values
    lengths = starts[rows + 1] - starts[rows]
    offsets = lengths.cumsum(0) - lengths
    picked = torch.repeat_interleave(starts[rows] - offsets, lengths) + torch.arange(int(lengths.sum()))
    return values.index_select(0, picked), columns.index_select(0, picked), offsets


def tensors_of(part):
    inputs, targets = job.load(part)
    converted = [
        [torch.tensor(it[0]), torch.tensor(it[1]).long(), torch.tensor(it[2])]
        if declared["sparse"]
        else torch.tensor(it).long()
        if declared["index_count"]
        else torch.tensor(it)
        for declared, it in zip(job.INPUTS, inputs, strict=True)
    ]
    return converted, [torch.tensor(it) for it in targets]


def epoch():
    modules.train()
    inputs, targets = data["train"]
    for rows in torch.randperm(len(targets[0])).split(job.BATCH):
        optimizer.zero_grad()
        loss_of([take(it, rows) for it in inputs], [take(it, rows) for it in targets]).backward()
        optimizer.step()
        if job.SCHEDULED:
            schedule.step()
    if "validation" in data:
        score()


@torch.inference_mode()
def score():
    modules.eval()
    inputs, targets = data[job.PARTS[-1]]
    return job.quality(forward([(*it[:2], it[2][:-1]) if isinstance(it, list) else it for it in inputs])[0], targets[0])


torch.set_flush_denormal(True)
data = {part: tensors_of(part) for part in job.PARTS}
modules = nn.ModuleList(map(module, job.LAYERS))
optimizer = {
    "sgd": lambda weights: torch.optim.SGD(weights, job.RATE, job.SETTINGS["momentum"], fused=True),
    "adam": lambda weights: torch.optim.Adam(weights, job.RATE, fused=True),
    "adamw": lambda weights: torch.optim.AdamW(
        weights, job.RATE, weight_decay=job.SETTINGS["weight_decay"], fused=True
    ),
    "rmsprop": lambda weights: torch.optim.RMSprop(weights, job.RATE, 0.9, foreach=True),
}[job.OPTIMIZER["name"]](modules.parameters())
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, job.STEPS * job.EPOCHS) if job.SCHEDULED else None
job.timed("PyTorch", epoch, score)
