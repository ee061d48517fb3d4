"""Lints on the `train` block."""

from ...common.wording import plural
from ..resolve.program import Use
from .subject import Subject

# Optimizers that divide by the gradient's size move each weight by about the rate at every step.
_HIGHEST_RATE = {"sgd": 10, "adadelta": 10, "adagrad": 10, "ftrl": 10, "adafactor": 10}
_HIGHEST_ADAPTIVE_RATE = 0.3


def high_learning_rate(subject: Subject) -> None:
    optimizer = subject.program.train.nested("optimizer")
    holder, argument = optimizer, "learning_rate"
    if isinstance(optimizer[argument], Use):
        holder = optimizer.nested(argument)
        argument = "warmup_target" if holder.values.get("warmup_target") else "initial_learning_rate"
    rate = holder.number(argument) if argument in holder.values else 0
    if rate > _HIGHEST_RATE.get(optimizer.name, _HIGHEST_ADAPTIVE_RATE):
        usual = optimizer.entry.parameters["learning_rate"]["default"]
        message = f"a learning rate of {rate:g} is far too high for {optimizer.name}, whose default is {usual:g}"
        subject.findings.warning("high-learning-rate", holder.span_of(argument), message)


def short_schedule(subject: Subject) -> None:
    train, schedule = subject.program.train, subject.program.train.nested("optimizer")["learning_rate"]
    if subject.facts is None or train.failed or not isinstance(schedule, Use) or schedule.name != "cosine_decay":
        return
    steps = -(-subject.facts.epoch_rows // train.integer("batch_size")) * train.integer("epochs")
    decay_steps = schedule.optional("decay_steps", int)
    if decay_steps and not schedule["alpha"] and 2 * (decay_steps + schedule.integer("warmup_steps")) < steps:
        subject.findings.warning(
            "short-schedule",
            schedule.span_of("decay_steps"),
            f"the learning rate reaches 0 after {plural(decay_steps, 'step')}, and the run has {steps:,}",
            "a step is one batch, not one epoch; leave `decay_steps` out to use the whole run",
        )


def idle_monitor(subject: Subject) -> None:
    train = subject.program.train
    if "monitor" in train.spans and train["patience"] is None and not train.failed and subject.program.whole:
        message = "`monitor` does nothing without `patience`"
        subject.findings.warning("idle-monitor", train.span_of("monitor"), message, "add patience = 5")


CHECKS = (high_learning_rate, short_schedule, idle_monitor)
