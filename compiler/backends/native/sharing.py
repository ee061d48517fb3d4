"""How threads share a plan's training. It follows from the plan and the cores alone, so a seeded run repeats."""

from itertools import pairwise
from typing import Literal, NamedTuple

from ...plan import Plan
from ...plan.costs import cosine_count
from ...plan.layer_kinds import kind_of
from ..slices import PRODUCTS_PER_COSINE, WORDS_PER_ROW, sparse_layers

_PRODUCTS_PER_THREAD = 500_000
"""A smaller share of a step is over before the threads have passed its results to each other."""
_PRODUCTS_PER_UPDATE = 24
_PRODUCTS_PER_SPARSE_TERM = 4
_LEAST_ROWS_PER_THREAD = 16
_MOST_IMBALANCE = 1.07


class Sharing(NamedTuple):
    """Each thread takes some members, some rows of each batch, or some units of each layer."""

    threads: int = 1
    by: Literal["members", "batch", "units"] = "units"

    @property
    def parts(self) -> int:
        """How many parts one step has."""
        return 1 if self.by == "members" else self.threads


def members_train_apart(plan: Plan) -> bool:
    """Only a clip on the norm of all gradients ties one member's step to another's."""
    return plan.train.members > 1 and not plan.train.optimizer["global_clipnorm"]


def choose_sharing(plan: Plan, cores: int) -> Sharing:
    if members_train_apart(plan):
        return Sharing(min(cores, plan.train.members), "members")
    batch, widths, sparse = plan.effective_batch_size, plan.model.widths, sparse_layers(plan)
    dense = [it for it in plan.model.layers if kind_of(it.layer.name).is_dense and it not in sparse]
    weights = sum(widths[it.inputs[0]] * it.width for it in dense)
    cosines = sum(map(cosine_count, plan.model.layers))
    terms = 3 * (weights + PRODUCTS_PER_COSINE * cosines)
    terms += 2 * _PRODUCTS_PER_SPARSE_TERM * WORDS_PER_ROW * sum(it.width for it in sparse)
    work = plan.train.members * batch * terms + _PRODUCTS_PER_UPDATE * plan.model.trainable_parameters
    threads = max(1, min(cores, work // _PRODUCTS_PER_THREAD))
    # Threads that share the batch pass weights to each other, and those that share the units pass activations.
    activations = batch * (cosines + sum(it.width for it in [*dense, *sparse]))
    rows_are_apart = not any(kind_of(it.layer.name).mixes_rows for it in plan.model.layers)
    suits_batch = rows_are_apart and activations > weights and batch >= _LEAST_ROWS_PER_THREAD * threads
    return Sharing(threads, "batch" if suits_batch else "units")


def shares(length: int, parts: int, lanes: int, grain: int = 1) -> list[range]:
    """Nearly equal stretches, perhaps empty. They start at multiples of `grain`, and of `lanes` if that costs little.

    Kernels of one length get the same stretches where they can, so that a thread mostly reads what it wrote itself.
    """

    def cut(unit: int) -> list[range]:
        units = -(-length // unit)
        return [range(*ends) for ends in pairwise(min(length, -(-units * n // parts) * unit) for n in range(parts + 1))]

    aligned = cut(lanes)
    return aligned if max(map(len, aligned)) <= _MOST_IMBALANCE * length / parts else cut(grain)
