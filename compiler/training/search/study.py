"""The Optuna study of a search, kept on disk."""

import math
import statistics
import warnings
from itertools import accumulate
from typing import Any

import msgspec
import optuna
from optuna import distributions
from optuna.trial import TrialState

from ...analysis.resolve.program import SearchRange
from ...common.diagnostics import Span
from ...common.process import hidden_if_ours
from ...runs.searches import Ranking, Trial
from ...views.constructs import spell_value
from .database import StoredTrials

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
_TRIALS_BEFORE_PRUNING = 5
_DIGITS = 3


class Study:
    """It minimizes a cost. Each change is one SQLite transaction, so a kill loses only the trials under way."""

    def __init__(self, stored: StoredTrials, searches: list[SearchRange], seed: int, score: str, sign: int) -> None:
        self._space = {search.name: _distribution(search) for search in searches}
        self._seed, self._score, self._sign = seed, score, sign
        self._stored = stored
        # The sampler reads every trial at each turn, which is far quicker from memory.
        self._study = optuna.create_study()
        self._study.add_trials(self._stored.trials)

    @property
    def trials(self) -> list[Trial]:
        return [msgspec.convert(it.user_attrs["trial"], Trial) for it in self._study.get_trials(False) if it.user_attrs]

    def begin_with(self, written: dict[str, Span]) -> None:
        """The spec's own values go first, if they lie in the space, so that a search never ends worse off."""
        own = {name: _inside(space, written[name].text) for name, space in self._space.items()}
        if not self._study.trials and None not in own.values():
            self._study.enqueue_trial(own)

    def ask(self, number: int) -> tuple[Any, dict[str, str]]:
        self._study.sampler = optuna.samplers.TPESampler(seed=(self._seed * 100_003 + number) % 2**32)
        asked = self._study.ask(self._space)
        return asked, {name: spell_value(value, _DIGITS) for name, value in asked.params.items()}

    def tell(self, asked: Any, trial: Trial, curves: list[list[float]]) -> None:
        cost = None if trial.score is None else self._sign * trial.score
        asked.set_user_attr("trial", msgspec.to_builtins(trial))
        asked.set_user_attr("curves", curves)
        if trial.state == "pruned" and cost is not None:
            asked.report(cost, min(map(len, curves)))
        # The sampler learns nothing from a failed trial, and steers away from a pruned one with no score.
        state = _STATES.get(trial.state, TrialState.FAIL if trial.state == "failed" else TrialState.PRUNED)
        self._stored.add_trial(self._study.tell(asked, cost if trial.state == "complete" else None, state))

    def medians(self, fold: int) -> list[float]:
        """For each epoch, the median of the complete trials' best cost so far."""
        complete = self._study.get_trials(False, [TrialState.COMPLETE])
        curves = [list(accumulate(curve, min)) for it in complete if (curve := it.user_attrs["curves"][fold])]
        if len(curves) < _TRIALS_BEFORE_PRUNING:
            return []
        return [
            statistics.median(it[min(epoch, len(it) - 1)] for it in curves) for epoch in range(max(map(len, curves)))
        ]

    def ranking(self, with_importance: bool = False) -> Ranking:
        def rank(trial: Trial) -> tuple[bool, float, int]:
            return (
                trial.state != "complete",
                math.inf if trial.score is None else self._sign * trial.score,
                trial.number,
            )

        return Ranking(self._score, sorted(self.trials, key=rank), self._importance() if with_importance else {})

    def _importance(self) -> dict[str, float]:
        if len({it.value for it in self._study.get_trials(False, [TrialState.COMPLETE])}) < _TRIALS_BEFORE_PRUNING:
            return {}
        # Optuna spends a second importing scikit-learn, for evaluators that are not used here.
        with warnings.catch_warnings(action="ignore"), hidden_if_ours(["sklearn"]):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
            return {
                name: float(it)
                for name, it in optuna.importance.get_param_importances(self._study, evaluator=evaluator).items()
            }


def _distribution(search: SearchRange) -> distributions.BaseDistribution:
    if search.range is None:
        return distributions.CategoricalDistribution(list(dict.fromkeys(choice.span.text for choice in search.choices)))
    if search.range.name == "int_range":
        return distributions.IntDistribution(search.range.integer("low"), search.range.integer("high"))
    low, high = search.range.number("low"), search.range.number("high")
    return distributions.FloatDistribution(low, high, log=search.range.name == "log_uniform")


def _inside(space: Any, text: str) -> str | float | None:
    if isinstance(space, distributions.CategoricalDistribution):
        return text if text in space.choices else None
    try:
        value = int(text) if isinstance(space, distributions.IntDistribution) else float(text)
    except ValueError:
        return None
    return value if space.low <= value <= space.high else None
