"""What a run trains on."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..common.files import file_error
from ..common.progress import Progress
from ..data.checksums import data_checksums
from ..data.columns.cells import Cells, Rows
from ..data.dataset import Dataset
from ..data.fitted import Fitted
from ..data.matrices import Examples
from ..data.shards import Shards
from ..data.stream import Stream
from ..data.table import Table, stack
from ..plan import Plan
from ..plan.costs import shard_row_bytes
from ..runs.folder import Checksum
from ..runs.scoring.assessment import mean_target
from .slicing import Part

_ENCODED_AT_ONCE = 32_000_000
_SAMPLE_ROWS = 5_000


@dataclass
class TrainingData:
    """A plan, and its rows both raw and encoded. Of data that is streamed, these are only a sample."""

    plan: Plan
    fitted: Fitted
    parts: dict[str, Rows]
    examples: dict[str, Examples]
    stream: Stream | None

    @classmethod
    def of(cls, plan: Plan, dataset: Dataset, fitted: Fitted | None = None) -> "TrainingData":
        fitted, parts = fitted or dataset.fitted, dict(dataset.parts)
        for part, rows in dataset.parts.items():
            if dataset.stream and rows.cells is parts["train"].cells:
                parts[part] = rows[:: -(-len(rows) // _SAMPLE_ROWS)]
        return cls(plan, fitted, parts, fitted.encode_parts(plan, parts, dataset.folds), dataset.stream)

    @cached_property
    def checksums(self) -> list[Checksum]:
        return [Checksum(*pair) for pair in data_checksums(self.plan.data, self.examples.values())]

    @cached_property
    def means(self) -> dict[str, list[float]]:
        targets = zip(self.plan.model.outputs, self.examples["train"].targets, strict=True)
        return {output.name: mean_target(target) for output, target in targets}

    @contextmanager
    def at_hand(self, scratch: Path, progress: Progress) -> Iterator[dict[str, Part]]:
        """Each part's encoded rows. Streamed ones are written under `scratch`, which is removed afterwards."""
        if self.stream is None:
            yield dict(self.examples)
            return
        try:
            scratch.mkdir()
            shards = self._write_shards(self.stream, scratch, progress)
            yield {part: shards.get(part) or self.examples[part] for part in self.plan.data.rows}
        except OSError as error:
            raise file_error(scratch, "write", error) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _write_shards(self, stream: Stream, scratch: Path, progress: Progress) -> dict[str, Shards]:
        """It also keeps each part's first rows raw, for the report."""
        plan, row_bytes = self.plan, shard_row_bytes(self.plan)
        shards: dict[str, Shards] = {}
        heads: dict[str, list[Table]] = {}
        step = max(1, _ENCODED_AT_ONCE // row_bytes)
        for parts, share in stream.batches():
            for part, rows in parts.items():
                if part not in shards:
                    seed = plan.train.seed if part == "train" and plan.train.shuffle else None
                    shards[part], heads[part] = Shards(scratch / part, plan.data.rows[part], row_bytes, seed), []
                if (room := _SAMPLE_ROWS - len(shards[part])) > 0:
                    heads[part].append(rows.cells.table.take(np.array(rows.indices[:room])))
                for start in range(0, len(rows), step):
                    shards[part].add(self.fitted.encode(plan, rows[start : start + step]))
            progress.advance("encoding the data to disk", share, 1)
        self.parts |= {part: Cells(stack(tables), self.fitted.readings).all_rows() for part, tables in heads.items()}
        if "train" in shards and plan.train.shuffle:
            self.parts["train"] = self.parts["train"][:0]
        return shards
