"""Text to tree, and back. Nothing here touches a file."""

from ...common.process import hidden_if_ours

# If Lark finds interegular, it checks the grammar's terminals at each start, which a test has already done.
with hidden_if_ours(["interegular"]):
    import lark  # noqa: F401
