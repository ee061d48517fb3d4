"""Program and column facts to a draft: what to read from the data, and how."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from ...common.diagnostics import Findings
from ...plan import DataPlan, Feature
from ...plan.facts import Request, Target
from ..resolve.program import Input, Program
from .columns import Columns, Roles, assign_columns, reconstructed_input
from .features import check_encoder_order, plan_features
from .heads import head_of
from .tasks import Goal, decide_goal


@dataclass
class Draft:
    """An input or output with a reported mistake has no features or goal."""

    program: Program
    data: DataPlan
    columns: Columns | None
    roles: Roles = field(default_factory=Roles)
    features: dict[Input, list[Feature]] = field(default_factory=dict)
    goals: list[Goal] = field(default_factory=list)

    @property
    def lacks_source(self) -> bool:
        """True when the spec has none, not when a mistake hides it."""
        return self.data.source is None and self.program.whole and "source" not in self.program.data.failed

    def request(self, fold: tuple[int, int] | None = None) -> Request:
        targets = [
            Target(it.output.name, [column.name for column in it.targets], it.target_type, it.scale_target)
            for it in self.goals
            if it.targets
        ]
        features = {declared.name: features for declared, features in self.features.items()}
        return Request(
            self.data,
            features,
            targets,
            self.roles.settings.get("sample_weight"),
            self.program.train.integer("seed"),
            fold,
            fold is not None and self.program.train["patience"] is not None,
        )


def draft_plan(program: Program, data: DataPlan, columns: Columns | None, findings: Findings) -> Draft:
    draft = Draft(program, data, columns)
    for declared in program.graph.inputs:
        check_encoder_order(declared, findings)
    if columns is not None:
        draft.roles = assign_columns(program, columns, findings)
        draft.data = replace(data, group=draft.roles.settings.get("group"), order=draft.roles.settings.get("order"))
        live = program.graph.live()
        for declared, read in draft.roles.inputs.items():
            features = None if declared.broken else plan_features(declared, read, columns, findings)
            if features and declared in live:
                draft.features[declared] = features
    for output in program.graph.outputs:
        head = head_of(output.tensor)
        if head is None or (columns is not None and output not in draft.roles.targets):
            continue
        targets = [columns[name] for name in draft.roles.targets[output]] if columns is not None else []
        if goal := decide_goal(output, head, program.train, targets, reconstructed_input(output, program), findings):
            draft.goals.append(goal)
    return draft
