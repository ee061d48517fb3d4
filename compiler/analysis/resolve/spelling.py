"""Finds what a wrong name was meant to be."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...common.diagnostics import Findings, Fix, Span
from ...common.wording import listing, shorten

# What other libraries call our constructs and arguments, without case or underscores.
_HABITS = {
    "lr": ["learning_rate"],
    "learningrate": ["initial_learning_rate"],
    "eps": ["epsilon"],
    "p": ["rate"],
    "outfeatures": ["units"],
    "embeddingdim": ["output_dim"],
    "bias": ["use_bias"],
    "init": ["kernel_initializer"],
    "initializer": ["kernel_initializer"],
    "regularizer": ["kernel_regularizer"],
    "numwords": ["max_tokens"],
    "maxfeatures": ["max_tokens"],
    "ngramrange": ["ngrams"],
    "mindf": ["min_count"],
    "exclude": ["except"],
    "xavier": ["glorot_uniform"],
    "xavieruniform": ["glorot_uniform"],
    "xaviernormal": ["glorot_normal"],
    "glorot": ["glorot_uniform"],
    "he": ["he_normal"],
    "kaiming": ["he_normal"],
    "kaimingnormal": ["he_normal"],
    "kaiminguniform": ["he_uniform"],
    "linear": ["dense"],
    "alpha": ["negative_slope"],
    "crossentropyloss": ["categorical_crossentropy"],
    "valacc": ["val_accuracy"],
    "cat": ["concat"],
    "logistic": ["sigmoid"],
    "mseloss": ["mse"],
    "l1loss": ["mae"],
    "bce": ["binary_crossentropy"],
    "bceloss": ["binary_crossentropy"],
    "rocauc": ["auc"],
    "rescaling": ["rescale"],
    "normalization": ["standardize"],
    "standardise": ["standardize"],
    "standardscaler": ["standardize"],
    "minmaxscaler": ["min_max"],
    "robustscaler": ["robust_scale"],
    "onehotencoder": ["one_hot"],
    "nbepoch": ["epochs"],
    "numepochs": ["epochs"],
    "maxepochs": ["epochs"],
    "randomstate": ["seed"],
    "randomseed": ["seed"],
    "validationsplit": ["validation"],
    "validationdata": ["validation"],
    "testsize": ["test"],
    "sep": ["separator"],
    "delimiter": ["separator"],
    "navalues": ["missing"],
    "sheetname": ["sheet"],
    "null": ["none"],
}
_MOST_COMPARED = 5_000


class Guess(NamedTuple):
    name: str
    certain: bool


def _plain(name: str) -> str:
    return name.casefold().replace("_", "").replace(" ", "")


def guess(name: str, known: Iterable[str], also: Mapping[str, str] | None = None) -> Guess | None:
    """The nearest known name. `also` maps other spellings, such as Keras's class names, to known ones."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    known = list(known)[:_MOST_COMPARED]
    spellings = {_plain(other): ours for other, ours in (also or {}).items()}
    spellings |= {_plain(ours): ours for ours in known}
    plain = _plain(name)
    habit = next((ours for ours in _HABITS.get(plain, []) if _plain(ours) in spellings), None)
    if right := habit or spellings.get(plain):
        return Guess(right, True)
    near = process.extract(plain, list(spellings), scorer=OSA.distance, score_cutoff=max(1, len(plain) // 3), limit=20)
    if not near or len(plain) < 2:
        return None
    nearest = {spellings[spelling] for spelling, distance, _ in near if distance == near[0][1]}
    # The catalogue lists its commonest entries first.
    first = next(ours for ours in known if ours in nearest) if nearest & set(known) else spellings[near[0][0]]
    return Guess(first, len(nearest) == 1 and near[0][1] == 1 and len(plain) > 3)


def report_unknown(
    findings: Findings,
    code: str,
    span: Span,
    name: str,
    message: str,
    known: Iterable[str],
    also: Mapping[str, str] | None = None,
    users_names: bool = False,
) -> None:
    """Users' own names are often one letter apart on purpose, so a guess among them is never certain."""
    known = list(known)
    if best := guess(name, known, also):
        certain = best.certain and not users_names
        hint = f"write `{best.name}`" if certain else f"did you mean `{shorten(best.name)}`?"
        findings.error(code, span, message, hint, fixes=[Fix(span, best.name, certain)])
    else:
        findings.error(code, span, message, *([f"choose from {listing(known, 16)}"] if known else []))
