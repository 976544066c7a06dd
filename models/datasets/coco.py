"""COCO: one JSON file a split. A box is x, y, width and height in pixels, from 0."""

from collections import Counter
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, JsonValue, TypeAdapter

from models.datasets.annotation import Annotation, Labels, Mark
from models.datasets.files import class_name
from models.datasets.folder import Folder, split_named

_POLYGONS = TypeAdapter(list[list[FiniteFloat]])


class _Record(BaseModel, coerce_numbers_to_str=True):
    """Ids are numbers or strings, and some tools mix the two."""


class _Image(_Record):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(_Record):
    id: str
    name: str
    supercategory: str | None = None


class _Object(_Record):
    image_id: str
    category_id: str
    bbox: list[FiniteFloat] | None = None
    segmentation: object = None


class _File(_Record):
    images: list[_Image]
    categories: list[_Category] = []
    annotations: list[_Object]


def read_coco(folder: Folder, file: Path, content: JsonValue) -> Labels:
    coco = _File.model_validate(content)
    marks = _marks_by_image(coco)
    split = split_named(file.stem)
    labels = Labels(classes=_classes(coco))
    for entry in coco.images:
        image = folder.image_named(entry.file_name, file, split)
        if image is None:
            folder.note(file, f"the image {entry.file_name} is missing, so its labels are left out")
            continue
        size = (entry.width or 0, entry.height or 0)
        labels.annotations.append(Annotation(file, image, marks[entry.id], stated_size=size))
        if split:
            labels.listed.append((image, split))
    return labels


def _marks_by_image(coco: _File) -> dict[str, list[Mark]]:
    _require_unique("images", [image.id for image in coco.images])
    _require_unique("categories", [category.id for category in coco.categories])
    names = {category.id: category.name for category in coco.categories}
    marks: dict[str, list[Mark]] = {image.id: [] for image in coco.images}
    for item in coco.annotations:
        if item.image_id not in marks:
            raise ValueError(f"an annotation has image_id {item.image_id}, which is not among the images")
        if item.category_id not in names:
            raise ValueError(f"an annotation has category_id {item.category_id}, which is not among the categories")
        marks[item.image_id].append(_mark(item, names[item.category_id]))
    return marks


def _require_unique(what: str, ids: list[str]) -> None:
    for value, count in Counter(ids).items():
        if count > 1:
            raise ValueError(f"{count} {what} have the id {value}; give each its own")


def _mark(item: _Object, label: str) -> Mark:
    if item.bbox and len(item.bbox) == 4:
        x, y, width, height = item.bbox
        return Mark.around(label, (x, x + width), (y, y + height))
    if item.bbox or not item.segmentation or not isinstance(item.segmentation, list):
        raise ValueError(f"an annotation of image {item.image_id} needs a bbox of 4 numbers or a polygon")
    points = [value for polygon in _POLYGONS.validate_python(item.segmentation) for value in polygon]
    return Mark.around(label, points[::2], points[1::2])


def _classes(coco: _File) -> list[str]:
    # Roboflow lists the project's name as a category above the real ones.
    used = {item.category_id for item in coco.annotations}
    parents = {category.supercategory for category in coco.categories if category.supercategory != category.name}
    return [
        class_name(category.name) for category in coco.categories if category.id in used or category.name not in parents
    ]
