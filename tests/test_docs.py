"""Every example in the docs runs, and prints what its page shows.

The blocks of a page run in order, in one folder:

- An `mlp` block must compile with no diagnostics.
- A block is saved as a file if its first line is `# NAME.mlp`, or if a file's name follows its language.
- A `python` block must run.
- In a `console` block, each `$` line must succeed, unless it shows an error. It must print the lines below it, whole
  and in order. `…` stands for any text, but `0.97…` stands for a figure that is within 5 of that in its last digit.
"""

import io
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
from contextlib import redirect_stdout

import pytest
from generate import GENERATED
from support import ROOT, SPECS, compiled, mlp, write

PAGES = [ROOT / "README.md", *(path for path in sorted((ROOT / "docs").glob("*.md")))]
WRITTEN = [page for page in PAGES if f"docs/{page.name}" not in GENERATED]
FIGURE = r"\d+(?:\.\d+)?"
BARS = "[▁-█]+"


def blocks(page):
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def shows(shown, printed):
    """Whether a line of the docs stands for a printed line. The padding of columns does not count."""
    pattern, figures = "", []
    for piece in re.split(rf"((?:{FIGURE}|{BARS})?…)", " ".join(shown.split())):
        if re.fullmatch(f"{FIGURE}…", piece):
            pattern += rf"({FIGURE}(?:e-\d+)?)"
            figures.append(piece[:-1])
        elif re.fullmatch(f"{BARS}…", piece):
            pattern += BARS
        else:
            pattern += ".*" if piece == "…" else re.escape(piece)
    found = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(found) and all(
        abs(float(actual) - float(figure)) <= 5 / 10 ** len(figure.partition(".")[2])
        for figure, actual in zip(figures, found.groups(), strict=True)
    )


def first_line_not_printed(shown, *streams):
    """A terminal mixes standard output and standard error, so the order counts only within each."""
    unread = [stream.splitlines() for stream in streams]
    for line in shown.splitlines():
        if line.strip() in ("", "…"):
            continue
        found = next(((it, at) for it in unread for at, printed in enumerate(it) if shows(line, printed)), None)
        if found is None:
            return line
        lines, at = found
        del lines[: at + 1]
    return None


def run_python(path):
    """In this process, which saves importing TensorFlow again."""
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(path), run_name="__main__")
    return printed.getvalue()


def run_command(program, *arguments):
    """The exit status, standard output and standard error."""
    if program == "mlp":
        result = mlp(*arguments)
        return result.exit_code, result.stdout, result.stderr
    if program == "python":
        return 0, run_python(*arguments), ""
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout, done.stderr


def run_session(session):
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        command, _, saved_as = line.partition(" > ")
        status, output, errors = run_command(*shlex.split(command))
        assert status == (1 if "error[" in shown else 0), errors + output
        if saved_as:
            write(saved_as, output)
            output = ""
        assert first_line_not_printed(shown, output, errors) is None, f"{command} printed:\n{errors}{output}"


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_examples(page, one_worker):
    shutil.copytree(SPECS, "specs")
    for language, file, text in blocks(page):
        named = re.match(r"# (\w+\.mlp)\n", text)
        if file or named:
            write(file or named[1], text)
        if language == "mlp":
            assert compiled(text).diagnostics == []
        elif language == "console":
            run_session(text)
        elif language == "python":
            run_python(write("example.py", text))


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("Results in … s\n…\naccuracy  0.97…", None),
        ("Results", "Results"),
        ("accuracy  0.80…", "accuracy  0.80…"),
        ("accuracy  0.97…\nResults in … s", "Results in … s"),
    ],
)
def test_a_fragment_a_wrong_figure_and_a_wrong_order_are_caught(shown, missing):
    assert first_line_not_printed(shown, "Results in 1.2 s\n  loss  0.1\n  accuracy  0.9612\n") == missing


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


@pytest.mark.parametrize("page", ["architecture.md", "extending.md"])
def test_the_code_that_a_page_names_exists(page):
    text = prose(ROOT / "docs" / page)
    mentioned = [name for name in re.findall(r"`([^`]+)`", text) if "/" in name or "." in name]
    assert mentioned
    for name in mentioned:
        if "/" in name or name.endswith(".toml"):
            assert (ROOT / name).exists(), name
        else:
            pkgutil.resolve_name(re.sub(r"^tf\.", "tensorflow.", name))
    for name, path in re.findall(r"`(\w+)`\s+in\s+`(\S+\.py)`", text):
        source = (ROOT / path).read_text(encoding="utf-8")
        assert re.search(rf"^(def |class )?{name}\b", source, re.MULTILINE), f"{name} in {path}"


@pytest.mark.parametrize("name", GENERATED)
def test_generated_files_are_current(name):
    assert (ROOT / name).read_text(encoding="utf-8") == GENERATED[name](), "run: python tests/generate.py"
