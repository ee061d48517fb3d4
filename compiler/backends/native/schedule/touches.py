"""Which memory a part uses, and whether that is in another part's way."""

from typing import NamedTuple

from .routines import Access, Box


class Touch(NamedTuple):
    """A part's use of a stretch of memory. With a stride, it uses only some columns of each row there."""

    part: int
    written: bool
    stretch: range
    stride: int
    columns: range

    def clashes(self, other: "Touch") -> bool:
        if self.part == other.part or not (self.written or other.written) or not _meet(self.stretch, other.stretch):
            return False
        return not self.stride or self.stride != other.stride or _meet(self.columns, other.columns)


def _meet(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def touch_of(part: int, access: Access, box: Box) -> Touch:
    (rows, columns), stride, start = access.box(box), access.node.stride, access.offset(box)
    stretch, left = range(start, start + (len(rows) - 1) * stride + len(columns)), start % stride
    within_rows = len(rows) > 1 and left + len(columns) <= stride
    return Touch(part, access.written, stretch, stride if within_rows else 0, range(left, left + len(columns)))
