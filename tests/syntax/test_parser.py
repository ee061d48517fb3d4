import pytest
from lark import Lark
from support import compiled

from mlpspec.language.catalogue import grammar_file


def test_the_grammar_has_no_conflicts():
    """Strict mode raises on one."""
    assert Lark(grammar_file("mlp.lark"), parser="lalr", start="spec", strict=True).parse("").data == "spec"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2 + 3 * 4", 14),
        ("(2 + 3) * 4", 20),
        ("20 - 5 - 3", 12),
        ("48 / 4 / 2", 6),
        ("1e1", 10),
        ("1_0", 10),
        ("700%", 7),
        ("3 - -w", 7),
    ],
)
def test_arithmetic(written, value):
    plan = compiled(f"let w = 4 model {{ input x[w] output y = x -> dense({written}) }}").checked_plan()
    assert plan.model.layers[0].width == value


def test_line_breaks_are_free_and_names_are_in_any_script():
    words = (
        "let 너비 = 2 model { input data [ 3 ] हिंदी = data -> dense ( 너비 , relu , ) "
        "output input = हिंदी -> dense ( 1 ) }"
    )
    on_one_line, on_many = (compiled(gap.join(words.split())).checked_plan() for gap in (" ", " # why\r\n\t"))
    assert on_one_line.model.parameters == on_many.model.parameters == 11
    assert on_many.model.outputs[0].name == "input"


def test_each_use_of_a_chain_makes_new_layers():
    text = "let block = dense(3) -> relu  model { input x[3] output y = x -> block -> repeat(2, block) -> dense(1) }"
    assert compiled(text).checked_plan().model.parameters == 3 * 12 + 4
