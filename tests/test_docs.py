"""Every example in the docs runs.

On each page, in order: an `mlp` block must compile in silence, and is saved if its first line is `# NAME.mlp`.
In a `console` block each `$` line must succeed, and print the lines shown below it. A `python` block must run.
"""

import re
import shlex
import shutil

import pytest
from generate import GENERATED
from support import ROOT, SPECS, compiled, mlp, python, write

PAGES = [ROOT / "README.md", *(path for path in sorted((ROOT / "docs").glob("*.md")))]
WRITTEN = [page for page in PAGES if f"docs/{page.name}" not in GENERATED]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run_session(session):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        command, _, saved_as = command.partition(" > ")
        program, *arguments = shlex.split(command)
        result = mlp(*arguments) if program == "mlp" else None
        printed = (
            result.output if result else python(f"import runpy; runpy.run_path({arguments[0]!r}, run_name='__main__')")
        )
        assert not result or result.exit_code == ("error[" in shown), printed
        if saved_as:
            write(saved_as, result.stdout)
        for line in shown.splitlines():
            assert all(part.strip() in printed for part in line.split("…")), f"{command} did not print {line!r}"


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_examples(page):
    shutil.copytree(SPECS, "specs")
    for language, text in blocks(page):
        if named := re.match(r"# (\w+\.mlp)\n", text):
            write(named[1], text)
        if language == "mlp":
            assert compiled(text).diagnostics == []
        elif language == "console":
            run_session(text)
        elif language == "python":
            python(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", GENERATED)
def test_generated_files_are_current(name):
    assert (ROOT / name).read_text(encoding="utf-8") == GENERATED[name](), "run: python tests/generate.py"
