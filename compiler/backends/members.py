"""How the layers of an ensemble's members are told apart."""

from ..plan import Plan


def member_prefixes(plan: Plan) -> list[str]:
    """What comes before the name of each member's layers. A lone member has no prefix."""
    count = plan.train.members
    return [f"member{number}__" for number in range(1, count + 1)] if count > 1 else [""]
