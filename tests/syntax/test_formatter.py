import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import to_builtins
from strategies import valid_specs
from support import SPECS, compiled, mlp, write

from mlpspec.common.diagnostics import Source
from mlpspec.language.syntax.formatter import format_spec
from mlpspec.language.syntax.language import lexemes

SHIPPED = sorted(SPECS.glob("*.mlp"))


def formatted(text):
    return format_spec(Source("test.mlp", text))


def essence(text):
    """The plan, but for the spec's own text and line numbers."""
    plan = to_builtins(compiled(text).checked_plan())
    return {
        **plan,
        "spec": None,
        "model": {**plan["model"], "layers": [it | {"line": 0} for it in plan["model"]["layers"]]},
    }


@st.composite
def scattered(draw, specs):
    """The same words, with random spaces, line breaks and comments between them."""
    gaps = st.sampled_from([" "] * 12 + ["\t", "\n", "\n\n\n", " # note {}\n", "\n# ) 주석 {}\n"])
    words = [word.text for word in lexemes(draw(specs)) if word.kind != "comment"]
    return "".join(draw(gaps).format(number) + word for number, word in enumerate([*words, ""]))


@settings(max_examples=150)
@given(
    scattered(
        st.one_of(valid_specs(), st.just((SPECS / "wide_deep.mlp").read_text().replace('"data/', f'"{SPECS}/data/')))
    )
)
def test_it_keeps_the_plan_and_the_comments_and_is_idempotent(text):
    once = formatted(text)
    assert re.findall("#.*", once) == re.findall("#.*", text)
    assert formatted(once) == once
    assert essence(once) == essence(text)


def test_the_layout(snapshot):
    text = """

# top
let w=8 let
names=[alpha_beta_gamma,alpha_beta_gamma,alpha_beta_gamma,alpha_beta_gamma,alpha_beta_gamma,alpha_beta_gamma]
data{}
model{ # why
\tinput x [ 2*(w- -1) ]


  output "Sale Price" ( loss=mse, ) = x->dense( w,relu ) # first
   # second
   ->dense(1)}
train{optimizer=adamw(learning_rate=cosine_decay(0.001,warmup_target=0.01,warmup_steps=100),weight_decay=0.01)
# last
}"""
    assert formatted(text) == snapshot


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_specs_are_formatted(path):
    assert mlp("fmt", "--check", path).exit_code == 0


def test_init_writes_the_canonical_layout():
    text = mlp("init", SPECS / "data/penguins.csv", "--target", "species").stdout
    assert formatted(text) == text


def test_the_command_checks_writes_and_leaves_broken_files_alone():
    loose, broken = write("a.mlp", "let  a=1\r\n"), write("b.mlp", "let  a=(\n")
    Path("link.mlp").symlink_to(loose)
    loose.chmod(0o640)
    assert (mlp("fmt", "--check", loose).exit_code, loose.read_bytes()) == (1, b"let  a=1\r\n")
    assert mlp("fmt", broken, "link.mlp").exit_code == 1
    assert (loose.read_bytes(), broken.read_text()) == (b"let a = 1\r\n", "let  a=(\n")
    assert (loose.stat().st_mode & 0o777, Path("link.mlp").is_symlink()) == (0o640, True)
