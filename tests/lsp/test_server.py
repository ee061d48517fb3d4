"""The server, driven over standard input and output by pytest-lsp's client."""

import sys

import pytest
import pytest_lsp
from lsprotocol import types
from support import SPECS

URI = (SPECS / "edited.mlp").as_uri()
DOCUMENT = types.TextDocumentIdentifier(URI)
SPEC = """let width = 8
data { source = "data/penguins.csv" }
model {
  input 특징 = [bill_length_mm, island] -> auto
  hidden = 특징 -> dense(width, relu)
  output species = hidden -> dense(3, softmax)
}
train { optimizer = adam(learning_rate = 0.01) }
"""
pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_lsp.fixture(scope="module", config=pytest_lsp.ClientServerConfig([sys.executable, "-m", "mlpspec", "lsp"]))
async def client(lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code")))
    lsp_client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(URI, "mlp", 0, SPEC)))
    await lsp_client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    yield
    await lsp_client.shutdown_session()


async def edit(client, marked):
    """Sends the text, and gives the position of the | in it."""
    change = types.TextDocumentContentChangeWholeDocument(marked.replace("|", ""))
    client.text_document_did_change(
        types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(1, URI), [change])
    )
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    *above, line = marked.partition("|")[0].split("\n")
    return types.Position(len(above), len(line.encode("utf-16-le")) // 2)


def applied(text, edits):
    for change in sorted(edits, key=lambda it: it.range.start, reverse=True):
        start, end = (
            sum(map(len, text.splitlines(True)[: at.line])) + at.character
            for at in (change.range.start, change.range.end)
        )
        text = text[:start] + change.new_text + text[end:]
    return text


async def test_diagnostics_follow_edits_and_count_utf16_units(client):
    at = await edit(
        client,
        SPEC.replace(
            "output species = hidden -> dense(3, softmax)",
            'output "😀"(target = species) = hidden -> dense(|4, softmax)',
        ),
    )
    (found,) = client.diagnostics[URI]
    assert (found.code, found.range.start) == ("output-width", at)
    assert "Adelie" in found.message
    await edit(client, SPEC)
    assert not client.diagnostics[URI]


@pytest.mark.parametrize(("right", "wrong"), [("relu", "|rleu"), ("width, relu", "|width")])
async def test_a_quick_fix_clears_its_diagnostic(client, right, wrong):
    marked = SPEC.replace(right, wrong)
    at = await edit(client, marked)
    context = types.CodeActionContext(list(client.diagnostics[URI]))
    (action,) = await client.text_document_code_action_async(
        types.CodeActionParams(DOCUMENT, types.Range(at, at), context)
    )
    await edit(client, applied(marked.replace("|", ""), action.edit.changes[URI]))
    assert not client.diagnostics[URI]


@pytest.mark.parametrize(
    ("old", "new", "offered", "not_offered"),
    [
        ("dense(width, relu)", "de|", "dense dropout gelu", "adam one_hot"),
        ("width, relu)", "width, |", "relu use_bias kernel_initializer", "dense learning_rate"),
        ("relu)", "kernel_initializer = |)", "he_normal", "relu units"),
        ("island]", "|]", "sex body_mass_g", "dense"),
        ("-> auto", "-> |", "standardize one_hot", "adam"),
        ("= hidden ->", "= concat(hidden, |) ->", "특징 hidden", "dense"),
        ("output species", "output |", "species island", "hidden"),
        ("output species", "output species(|)", "loss positive", "units"),
        ("0.01)", "|)", "cosine_decay width", "relu"),
        ("0.01) }", "0.01) | }", "epochs patience", "optimizer source"),
        ("0.01) }", "0.01) metrics = [|] }", "accuracy auc", "adam"),
        ('"data/penguins.csv"', "|", "mnist imdb", "epochs"),
        ("let width = 8", "|", "model let", "dense"),
    ],
)
async def test_completion(client, old, new, offered, not_offered):
    at = await edit(client, SPEC.replace(old, new))
    labels = {item.label for item in await client.text_document_completion_async(types.CompletionParams(DOCUMENT, at))}
    assert set(offered.split()) <= labels
    assert not set(not_offered.split()) & labels


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("de|nse(width", "(batch, 5) → (batch, 8), 48 parameters"),
        ("re|lu", "max(x, 0)"),
        ("= hid|den", "shape (batch, 8)"),
        ("isl|and", "3 distinct values"),
        ("learning|_rate", "The step size"),
        ("(wi|dth", "let width = 8"),
    ],
)
async def test_hover(client, marked, said):
    at = await edit(client, SPEC.replace(marked.replace("|", ""), marked))
    assert said in (await client.text_document_hover_async(types.HoverParams(DOCUMENT, at))).contents.value


@pytest.mark.parametrize(("marked", "line", "character"), [("(wi|dth", 0, 4), ("= |특징", 3, 8), ("= hidden|", 4, 2)])
async def test_go_to_definition(client, marked, line, character):
    at = await edit(client, SPEC.replace(marked.replace("|", ""), marked))
    found = await client.text_document_definition_async(types.DefinitionParams(DOCUMENT, at))
    assert found.range.start == types.Position(line, character)


async def test_formatting(client):
    request = types.DocumentFormattingParams(DOCUMENT, types.FormattingOptions(2, True))
    await edit(client, "let  a=1\nlet b=2")
    assert (
        applied("let  a=1\nlet b=2", await client.text_document_formatting_async(request)) == "let a = 1\nlet b = 2\n"
    )
    await edit(client, "let  a=(")
    assert not await client.text_document_formatting_async(request)
