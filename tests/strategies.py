"""Hypothesis strategies for specs."""

import re

from hypothesis import strategies as st

from mlpspec.language import catalogue

ACTIVATIONS = [name for name in catalogue.entries("activation") if name not in ("glu", "threshold")]
INITIALIZERS = list(catalogue.entries("initializer"))
SAME_WIDTH = [
    *("dropout(0.1)", "alpha_dropout(10%)", "gaussian_noise(0.1)", "gaussian_dropout(0.2)", "prelu"),
    *("batch_norm", "batch_norm(center = false)", "layer_norm", "layer_norm(scale = false)"),
    *("relu(max_value = 2)", "leaky_relu(0.1)", "threshold(0.1, 0)", "celu(2)", "softsign"),
    *("scale", "scale(6, l1)"),
]
NEW_WIDTH = ["dense", "glu", "periodic"]
NESTING = ["repeat", "residual"]
MERGES = ["add", "multiply", "average", "concat"]
INDEX_READERS = ["embedding"]
DRAWN_LAYERS = {
    text.partition("(")[0] for text in (*ACTIVATIONS, *SAME_WIDTH, *NEW_WIDTH, *NESTING, *MERGES, *INDEX_READERS)
}


@st.composite
def dense_layers(draw, units):
    options = [str(units), draw(st.sampled_from([*ACTIVATIONS, "none", "elu(0.5)", "gelu(true)"]))]
    options += draw(
        st.lists(
            st.sampled_from(["use_bias = false", "kernel_regularizer = l2", "bias_constraint = non_neg"]), unique=True
        )
    )
    if draw(st.booleans()):
        options.append(f"kernel_initializer = {draw(st.sampled_from(INITIALIZERS))}")
    return f"dense({', '.join(options)})"


@st.composite
def chains(draw, width, depth=2):
    """The text of a chain, and the width of its result."""
    stages = []
    for _ in range(draw(st.integers(1, 3))):
        kind = draw(st.sampled_from(["dense", *NEW_WIDTH, "same", *(NESTING if depth else [])]))
        if kind == "same":
            stages.append(draw(st.sampled_from(SAME_WIDTH)))
        elif kind == "residual":
            inner, _ = draw(chains(width, depth - 1))
            stages.append(f"residual({inner} -> dense({width}))")
        elif kind == "repeat":
            inner, _ = draw(chains(width, 0))
            stages.append(f"repeat({draw(st.integers(0, 2))}, {inner} -> dense({width}, tanh))")
        elif kind == "periodic":
            length = draw(st.integers(1, 3))
            stages.append(f"periodic({length}, frequencies = {draw(st.integers(1, 5))})")
            width *= length
        else:
            width = draw(st.integers(1, 6))
            stages.append(f"dense(2 * {width}, glu)" if kind == "glu" else draw(dense_layers(width)))
    return " -> ".join(stages), width


@st.composite
def valid_specs(draw, members=(1, 1, 2)):
    """A spec with no data, whose every tensor reaches an output."""
    names = draw(st.lists(st.sampled_from(["x", "data", "가격", "dense_1", "y"]), min_size=1, max_size=2, unique=True))
    widths = {name: draw(st.integers(1, 6)) for name in names}
    lines = [f"input {name}[{width}]" for name, width in widths.items()]
    head, width = (
        (f"concat({', '.join(names)})", sum(widths.values())) if len(names) > 1 else next(iter(widths.items()))
    )
    chain, width = draw(chains(width))
    lines.append(f"stem = {head} -> {chain}")
    merge = draw(st.sampled_from(["", *MERGES]))
    lines.append(f"top = {merge}(stem, stem -> block -> dense({width}))" if merge else "top = stem -> block")
    endings = ["dense(1)", "dense(3)", "dense(1, sigmoid)", "dense(4) -> softmax"]
    for name in draw(
        st.lists(st.sampled_from(["y", '"Sale Price"', "stem", '"a/b"']), min_size=1, max_size=2, unique=True)
    ):
        lines.append(f"output {name} = top -> {draw(st.sampled_from(endings))}")
    body = "\n  ".join(draw(st.permutations(lines)))
    return (
        f"let block = {draw(dense_layers(3))} -> tanh\n\nmodel {{\n  {body}\n}}\n\ntrain "
        f"{{ members = {draw(st.sampled_from(members))} }}\n"
    )


@st.composite
def index_specs(draw):
    """A spec that looks up category numbers. Those must be counted, so it names a set whose facts are built in."""
    width = draw(st.integers(1, 6))
    chain, _ = draw(chains(width, 1))
    return (
        "data { source = mnist }\n\nmodel {\n  input digit = label -> ordinal\n"
        f"  output image = digit -> {draw(st.sampled_from(INDEX_READERS))}({width}) -> {chain} -> dense(784)\n}}\n"
    )


WORDS = sorted({name for kind in catalogue.KINDS for name in catalogue.entries(kind)})
MARKS = [
    *"(){}[],=\"'#%-*/:;\n\t가\0\\",
    "->",
    "let",
    "input",
    "output",
    "model",
    "none",
    "true",
    "columns",
    "x",
    "y",
    "units =",
    "0",
    "-1",
    "1e9",
    "0.5",
]


@st.composite
def edited(draw, specs, gentle=False):
    """A spec with a few words dropped, repeated or replaced. Gentle edits swap like for like, so many stay valid."""
    words = re.findall(r'\s+|"[^"]*"|[\w.]+|->|.', draw(specs))
    for _ in range(draw(st.integers(1, 3))):
        alike = {
            index: kind
            for index, word in enumerate(words)
            for kind in catalogue.KINDS
            if word in catalogue.entries(kind)
        }
        alike |= {index: "" for index, word in enumerate(words) if word[0].isdigit()}
        if alike and (gentle or draw(st.booleans())):
            index = draw(st.sampled_from(sorted(alike)))
            words[index] = draw(
                st.sampled_from(
                    sorted(catalogue.entries(alike[index])) if alike[index] else ["0", "1", "2", "7", "0.5"]
                )
            )
        else:
            index = draw(st.integers(0, len(words) - 1))
            new = draw(st.sampled_from(draw(st.sampled_from([MARKS, WORDS, words]))))
            words[index : index + 1] = draw(st.sampled_from([[], [new], [new, " ", words[index]]]))
    return "".join(words)
