"""Names the columns of the data that a spec leaves out, and why."""

from ...common.wording import listing, plural, shorten
from .draft import Draft


def unused_columns(draft: Draft) -> list[str]:
    roles = draft.roles
    read = {name for declared in draft.features for name in roles.inputs[declared]}
    used = read.union(roles.settings.values(), *roles.targets.values())
    by_reason: dict[str, list[str]] = {}
    for name in draft.columns or ():
        if name not in used:
            by_reason.setdefault(roles.passed_over.get(name, "no input of the spec reads"), []).append(name)
    return [
        f"{plural(len(names), 'column')} left out, which {reason}: {listing(f'`{shorten(it)}`' for it in names)}"
        for reason, names in by_reason.items()
    ]
