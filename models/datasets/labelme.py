"""LabelMe: one JSON file an image, which it may hold. Points are in pixels, from 0."""

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, JsonValue
from pydantic.alias_generators import to_camel

from models.datasets.annotation import Annotation, Labels, Mark
from models.datasets.folder import Folder


class _Shape(BaseModel, coerce_numbers_to_str=True):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = None


class _File(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    image_path: str | None = None
    image_data: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def read_labelme(folder: Folder, file: Path, content: JsonValue) -> Labels:
    labelme = _File.model_validate(content)
    image = folder.image_of(file, labelme.image_path or "") or (file if labelme.image_data else None)
    if image is None:
        folder.note_orphan(file)
        return Labels()
    flags = [name for name, is_set in (labelme.flags or {}).items() if is_set]
    if flags and not labelme.shapes:
        folder.note(file, f"has no shapes and counts as a good part; its flags ({', '.join(flags)}) are not read")
    size = (labelme.image_width or 0, labelme.image_height or 0)
    return Labels([Annotation(file, image, [_mark(shape) for shape in labelme.shapes], stated_size=size)])


def _mark(shape: _Shape) -> Mark:
    xs, ys = zip(*shape.points, strict=True)
    if shape.shape_type == "circle":  # Its centre, and a point on its rim.
        radius = math.dist(shape.points[0], shape.points[-1])
        xs, ys = (xs[0] - radius, xs[0] + radius), (ys[0] - radius, ys[0] + radius)
    elif shape.shape_type == "mask":  # Its first and its last pixel.
        xs, ys = (min(xs), max(xs) + 1), (min(ys), max(ys) + 1)
    return Mark.around(shape.label, xs, ys)
