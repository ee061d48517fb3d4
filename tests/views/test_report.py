import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from playwright.sync_api import sync_playwright
from strategies import valid_specs
from support import REAL_DATA, SPECS, mlp, needs_real_data

import mlpspec
from mlpspec.views.advice import advice
from mlpspec.views.report.diagram import diagram

SCRIPT = "<script>document.title='ran'</script><img src=x>"
needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") or "CI" in os.environ), reason="Chromium is not installed"
)


def hostile_run():
    random = np.random.default_rng(0)
    table = {
        f"n{SCRIPT}": random.random(60),
        "review": [f"{SCRIPT} word{it} and more" for it in range(60)],
        "y": [f"{SCRIPT}"[:20], "b", "c"] * 20,
    }
    text = (
        f"# {SCRIPT}\nmodel "
        f'{{ input x = columns -> auto output "{SCRIPT}"(target = y) = x -> dense(softmax) }} data {{ test = 50% }}'
    )
    return mlpspec.compile(text, table).run()


@needs_chromium
def test_reports_open_offline_with_no_error_and_users_text_stays_text(penguins):
    digits = mlpspec.compile(SPECS / "digits.mlp", set={"train.epochs": 2}).run()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for run, shows in ((digits, ".pictures img"), (penguins, "circle.dot"), (hostile_run(), "blockquote")):
            page, noise = browser.new_page(viewport={"width": 380, "height": 800}), []
            for event in ("console", "pageerror", "request"):
                page.on(event, lambda it, noise=noise: noise.append(getattr(it, "url", str(it))))
            page.goto(address := (run.path / "report.html").absolute().as_uri())
            assert [it for it in noise if not it.startswith("data:")] == [address]
            for selector in (shows, ".matrix", "polyline.validation", "line.best", ".mlp-net"):
                assert page.locator(selector).count()
            assert page.locator("script, img:not([src^='data:'])").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert page.inner_text("body").count(SCRIPT) > 3
        browser.close()


def test_a_small_network_is_drawn_unit_by_unit():
    assert mlp("compile", SPECS / "tiny.mlp", "--out", "built").exit_code == 0
    tags = [element.tag.rpartition("}")[2] for element in ElementTree.parse("built/diagram.svg").iter()]
    assert (tags.count("circle"), tags.count("line")) == (3 + 2 + 1, 3 * 2 + 2 * 1)


@settings(max_examples=30)
@given(valid_specs())
def test_every_diagram_is_well_formed_and_has_each_connection(text):
    plan = mlpspec.compile(text).plan
    tags = [element.tag.rpartition("}")[2] for element in ElementTree.fromstring(diagram(plan)).iter()]
    assert "circle" in tags or tags.count("path") == sum(len(layer.inputs) for layer in plan.model.layers)


def test_plans_and_runs_show_themselves_in_a_notebook(penguins):
    assert re.search(r"<svg.*3×2 \+ 2 = 8", mlpspec.compile(SPECS / "tiny.mlp")._repr_html_(), re.DOTALL)
    assert re.fullmatch(
        r'<iframe sandbox [^<>]*srcdoc="[^<>"]*Worst mistakes[^<>"]*"></iframe>', penguins._repr_html_()
    )


@pytest.mark.parametrize(
    ("losses", "words"),
    [
        (
            [0.9, 0.5, 0.6, 0.6, 0.6, 0.4, 0.7, 0.9],
            "lowest at epoch 6 (0.4000).* `patience = 4` in the train block at wide_deep.mlp:23",
        ),
        ([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.39, 0.391], "has not overfitted"),
    ],
)
def test_the_advice_follows_the_curves(penguins, losses, words):
    shutil.copytree(penguins.path, "run")
    history = [it | {"val_loss": loss} for it, loss in zip(penguins.history, losses, strict=True)]
    mlpspec.load("run").folder.write("history.json", history)
    assert re.search(words.replace("(0.4000)", r"\(0.4000\)"), " ".join(advice(mlpspec.load("run"))))


@pytest.mark.parametrize("optimizer", ["adam", "adam(exponential_decay(0.001, 100, 0.9))"])
def test_a_fall_over_two_epochs_calls_for_more(optimizer):
    run = mlpspec.compile(SPECS / "digits.mlp", set={"train.epochs": 2, "train.optimizer": optimizer}).run()
    assert run.history[1]["val_loss"] < 0.9 * run.history[0]["val_loss"]
    assert "still falling" in " ".join(advice(run))


@needs_real_data
def test_imdb_reaches_the_accuracy_of_plain_keras_and_the_summary_names_the_best_epoch_and_patience():
    result = mlp("run", SPECS / "imdb.mlp", "--data", REAL_DATA / "imdb_reviews.parquet", "--out", "run")
    run, printed = mlpspec.load("run"), " ".join(result.stdout.split())
    assert run.plan.model.parameters == 160_305
    assert max(record["val_accuracy"] for record in run.history) >= 0.88
    assert re.search(r"lowest at epoch [345] .*`patience = \d` in the train block at imdb.mlp:13", printed)


def test_compare_shows_the_metrics_and_only_what_differs(penguins):
    other = mlpspec.compile(SPECS / "wide_deep.mlp", set={"train.epochs": 8, "rate": 0.02, "train.seed": 1}).run(
        "other"
    )
    found = json.loads(mlp("compare", penguins.path, "other", "--json").stdout)
    assert found["differences"] == {
        "optimizer.learning_rate.initial_learning_rate": ["0.01", "0.02"],
        "seed": ["0", "1"],
    }
    row = next(
        line for line in mlp("compare", penguins.path, "other").stdout.splitlines() if "test species/accuracy" in line
    )
    assert row.split()[2:] == [f"{run.metrics['test']['species/accuracy']:.4f}" for run in (penguins, other)]
    assert (
        Path(mlp("report", "other", "--out", "again.html").stdout.strip()).read_text()
        == Path("other/report.html").read_text()
    )
