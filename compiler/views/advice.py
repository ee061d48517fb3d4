"""Says plainly what happened in a run, and which line to change."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

from ..common.wording import figure, plural, shorten
from ..language import catalogue
from ..plan import Plan
from ..runs.run import StoredRun
from ..runs.scoring.scores import score_name

_CLEAR_RISE = 0.08
_STILL_FALLING = 0.99


def curve(run: StoredRun, name: str) -> list[float]:
    return [value for record in run.history if (value := record.get(name)) is not None]


def best_epoch(run: StoredRun) -> int | None:
    """The one that early stopping kept, or else that of the lowest validation loss. Bagged members share none."""
    if run.manifest.best_epochs:
        return None
    losses = curve(run, "val_loss")
    return run.manifest.best_epoch or (losses.index(min(losses)) + 1 if losses else None)


def advice(run: StoredRun) -> list[str]:
    said = [*_against_the_baseline(run), *_about_the_curves(run)]
    if run.plan.data.bagged:
        said.append(
            "Each validation row was predicted by one member, which never trained on it. "
            "The model averages all the members, and usually does a little better."
        )
    arguments = (it for layer in run.plan.model.layers for it in layer.layer.arguments.items())
    if any(value and name.endswith("_regularizer") for name, value in arguments):
        said.append("The loss includes the penalties of the spec's regularizers, as it does in Keras.")
    if run.plan.train.patience is not None and not curve(run, monitor := run.plan.train.monitor):
        said.append(f"{shorten(monitor)} is undefined on these rows, so early stopping watched the loss.")
    if any(output.class_weights for output in run.plan.model.outputs):
        said.append("Class weights shift the probabilities towards the heavier classes, so they are not frequencies.")
    return said


def _where(plan: Plan, setting: str) -> str:
    block, file = setting.partition(".")[0], shorten(PurePath(plan.spec.file).name, 80)
    if setting in plan.spec.overrides:
        return f"with --set {setting}"
    if setting in plan.spec.lines:
        return f"at {file}:{plan.spec.lines[setting]}"
    return (
        f"in the {block} block at {file}:{plan.spec.lines[block]}"
        if block in plan.spec.lines
        else f"in a {block} block"
    )


def _against_the_baseline(run: StoredRun) -> Iterator[str]:
    outputs, found = run.plan.model.outputs, run.review.assessment
    for output in outputs:
        ranks = ["auc"] if output.task == "yes_no" else []
        for metric in [*(it for it in output.metrics if it.name in ranks), *output.metrics][:1]:
            name, best = (
                score_name(outputs, output, metric.name),
                catalogue.entry("metric", metric.metric.name).traits.best,
            )
            ours, trivial = found.metrics[name], found.baseline[name]
            if ours is not None and trivial is not None and (ours <= trivial if best == "max" else ours >= trivial):
                yield (
                    f"On the {run.review.part} rows, {shorten(name)} is {figure(ours)}, which is no better than "
                    f"ignoring the inputs ({figure(trivial)}). Check that the inputs bear on the target, then try "
                    f"another learning rate {_where(run.plan, 'train.optimizer')}."
                )


def _has_risen(losses: list[float]) -> bool:
    """Means of neighbouring epochs are compared, so that one lucky epoch is not taken for a turning point."""
    span = min(3, max(1, len(losses) // 4))
    means = [sum(losses[at : at + span]) / span for at in range(len(losses) - span + 1)]
    return means[-1] - min(means) > _CLEAR_RISE * abs(min(means))


def _about_the_curves(run: StoredRun) -> Iterator[str]:
    plan, epochs, best = run.plan, len(run.history), best_epoch(run)
    losses = curve(run, "val_loss")
    if (
        losses
        and epochs > 1
        and epochs == plan.train.epochs
        and losses[-1] == min(losses) < _STILL_FALLING * losses[-min(3, epochs)]
    ):
        yield (
            "Validation loss was still falling at the last epoch. Raise `epochs` "
            f"{_where(plan, 'train.epochs')} to see how far it goes."
        )
    elif kept := run.manifest.best_epochs:
        when = f"from {min(kept)} to {max(kept)}" if len(set(kept)) > 1 else f"which is {kept[0]} for all"
        yield f"Each member has the weights of its own best epoch, {when}."
    elif run.manifest.best_epoch:
        more = plural(epochs - run.manifest.best_epoch, "more epoch")
        stopped = f"Training stopped after {more} with no gain. " if epochs < plan.train.epochs else ""
        watched = shorten(plan.train.monitor) if curve(run, plan.train.monitor) else "The loss"
        yield f"{watched} was best at epoch {best}. {stopped}The model has that epoch's weights."
    elif best is None:
        yield (
            "With no validation rows, these curves cannot show overfitting. Set `validation = 10%` "
            f"{_where(plan, 'data.validation')} to see it."
        )
    elif _has_risen(losses):
        records = [epoch for epoch in range(best) if losses[epoch] == min(losses[: epoch + 1])]
        patience = max([3, *(later - earlier for earlier, later in pairwise(records))])
        # The epoch's own figure can fall while the finished model is poor, as it does before batch norm settles.
        learning = max(curve(run, "loss")[-1], run.metrics["train"]["loss"] or 0) < curve(run, "loss")[best - 1]
        yield (
            f"Validation loss was lowest at epoch {best} ({figure(min(losses))}), and ended at {figure(losses[-1])}"
            f"{', while training loss went on falling: the model overfits' if learning else ''}. "
            f"Write `patience = {patience}` {_where(plan, 'train.patience')} to keep the model of epoch {best}."
        )
    else:
        yield f"Validation loss ended at {figure(losses[-1])}, with no lasting rise: the model has not overfitted."
