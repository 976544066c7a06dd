"""Reviewed parts as a COCO dataset in a zip file."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field
from pydantic_core import to_json

from service.errors import RefusalError
from service.history.filters import Scope, Value
from service.history.images import image_file
from service.history.queries import History
from service.history.review.reviews import Box, reviewed
from service.verdict import SeenView


class DatasetQuery(Scope):
    view: Value | None = Field(None, description="For a view that has a model of its own.")


class Contents(NamedTuple):
    labels: bytes
    images: list[str]


class _Labelled(NamedTuple):
    file: Path
    view: SeenView
    boxes: list[Box]


def contents(history: History, query: DatasetQuery, data_dir: Path) -> Contents:
    """A defective part without a box is left out, since training would take it for a good one."""
    with history.selecting(query) as selection:
        labelled = [
            _Labelled(file, view, [box for box in review.boxes if box.view == view.name])
            for verdict, review in reviewed(selection)
            for view in verdict.views
            if (review.boxes or not review.defective) and query.view in (None, view.name)
            if view.image and (file := image_file(data_dir, view.image))
        ]
    if not labelled:
        raise RefusalError(404, "no reviewed part with an image matches")
    return Contents(to_json(_coco(labelled)), [str(one.file) for one in labelled])


def zipped(contents: Contents) -> Iterator[bytes]:
    """An image at a time. They are compressed already."""
    written = _Pipe()
    with zipfile.ZipFile(written, "w") as archive:
        archive.writestr("annotations.json", contents.labels)
        for file in map(Path, contents.images):
            archive.writestr(f"images/{file.name}", file.read_bytes())
            yield written.drain()
    yield written.drain()


def _coco(labelled: list[_Labelled]) -> dict[str, list[dict[str, Any]]]:
    boxes = [(number, box) for number, one in enumerate(labelled, 1) for box in one.boxes]
    classes = {label: number for number, label in enumerate(sorted({box.label for _, box in boxes}), 1)}
    return {
        "images": [
            {"id": number, "file_name": f"images/{file.name}", "width": view.width, "height": view.height}
            for number, (file, view, _) in enumerate(labelled, 1)
        ],
        "categories": [{"id": number, "name": label} for label, number in classes.items()],
        "annotations": [
            {"id": number, "image_id": image, "category_id": classes[box.label], "iscrowd": 0} | _extent(*box.box)
            for number, (image, box) in enumerate(boxes, 1)
        ],
    }


def _extent(x1: float, y1: float, x2: float, y2: float) -> dict[str, Any]:
    return {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}


class _Pipe(io.RawIOBase):
    """A file that can't seek, so that `zipfile` writes each byte once."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
