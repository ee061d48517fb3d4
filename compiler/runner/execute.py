"""Runs a plan into a run folder."""

from pathlib import Path

from ..backend.engine import Engine
from ..backend.onnx_export import export_onnx
from ..data.cells import Rows
from ..data.dataset import Dataset
from ..data.matrices import Examples
from ..files import replacing, write_text
from ..plan import Plan
from ..plan.facts import PARTS
from ..progress import Progress
from ..scoring.assessment import mean_target
from ..scoring.scores import Scores
from ..store import folder as files
from ..store.folder import FOLDER_VERSION, Manifest, RunFolder
from ..store.predictions import scored_frame
from ..store.writers import write_table
from .training import Training, score, scored_batches


def execute(plan: Plan, dataset: Dataset, folder: RunFolder, progress: Progress) -> None:
    progress.stage("encoding the data")
    examples = {part: dataset.fitted.encode(plan, rows) for part, rows in dataset.parts.items()}
    write_text(folder.path / files.SPEC, plan.spec.text)
    folder.write(files.PLAN, plan)
    folder.write(files.ENCODERS, dataset.fitted)
    targets = zip(plan.model.outputs, examples["train"].targets, strict=True)
    folder.write(files.BASELINE, {output.name: mean_target(target) for output, target in targets})

    progress.stage("compiling the training loop")
    engine = Engine(plan, dataset.fitted.targets)
    training = Training(engine, examples["train"], examples.get("validation"), progress)
    training.run()

    progress.stage("scoring and saving")
    with replacing(folder.path / files.KERAS_MODEL) as partial:
        engine.save(partial)
    with replacing(folder.path / files.ONNX_MODEL) as partial:
        export_onnx(engine.network.model, plan, partial)
    metrics: dict[str, dict[str, float]] = {part: {} for part in PARTS}
    for part, rows in dataset.parts.items():
        path = folder.path / files.predictions_file(part)
        metrics[part] = (
            score(engine, examples[part]) if part == "train" else _score_and_write(engine, examples[part], rows, path)
        )
    folder.write(files.HISTORY, training.state.history)
    folder.write(files.METRICS, metrics)
    folder.write(files.MANIFEST, Manifest(FOLDER_VERSION, finished=True, best_epoch=training.state.best_epoch))


def _score_and_write(engine: Engine, examples: Examples, rows: Rows, path: Path) -> dict[str, float]:
    outputs = engine.plan.model.outputs
    scores = Scores(outputs)
    numbers = rows.cells.table.row_numbers[rows.indices]
    batches = scored_batches(engine, examples, scores)
    write_table((scored_frame(outputs, numbers[batch], *scored) for batch, *scored in batches), path)
    return scores.results()
