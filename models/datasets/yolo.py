"""YOLO: one text file an image, a box or a polygon a line, in shares of the image's sides."""

from pathlib import Path

from models.datasets.annotation import Annotation, Labels, Mark
from models.datasets.files import blaming, number, read_lines
from models.datasets.folder import Folder
from models.datasets.split_lists import is_list
from models.datasets.yolo_config import class_names, configs, configured_splits, is_name_file

LARGEST_SHARE = 2  # Boxes may overhang, but anything beyond this was meant as pixels.


def read_yolo(folder: Folder) -> Labels:
    pairs = _label_files(folder)
    if not pairs:
        return Labels()
    found = configs(folder)
    names = class_names(folder, found)
    annotations = [Annotation(file, image, _marks(file, names), normalised=True) for file, image in pairs.items()]
    return Labels(annotations, [names[index] for index in sorted(names)], configured_splits(folder, found))


def _label_files(folder: Folder) -> dict[Path, Path]:
    texts = [file for file in folder.with_suffix(".txt") if not is_name_file(file)]
    images = {file: folder.image_of(file) for file in texts if not is_list(folder, file)}
    pairs = {file: image for file, image in images.items() if image}
    label_folders = {file.parent for file in pairs}
    for file in images:
        if file not in pairs and (file.parent in label_folders or "labels" in folder.trail(file)):
            folder.note_orphan(file)
    return pairs


def _marks(file: Path, names: dict[int, str]) -> list[Mark]:
    marks = []
    for count, line in enumerate(read_lines(file), 1):
        if line and not line.startswith("#"):
            with blaming(f"{file}, line {count}"):
                marks.append(_mark(line, names))
    return marks


def _mark(line: str, names: dict[int, str]) -> Mark:
    first, *rest = line.split()
    if len(rest) < 4 or len(rest) % 2:
        raise ValueError(f"expected a class number and then x, y, width and height or a polygon, got {line!r}")
    label, values = _label(number(first), names), [number(text) for text in rest]
    if max(map(abs, values)) > LARGEST_SHARE:
        raise ValueError(f"expected coordinates from 0 to 1, got {line!r}; divide pixels by the image's size")
    if len(values) > 4:
        return Mark.around(label, values[::2], values[1::2])
    x, y, width, height = values
    return Mark.around(label, (x - width / 2, x + width / 2), (y - height / 2, y + height / 2))


def _label(index: float, names: dict[int, str]) -> str:
    if index < 0 or not index.is_integer():
        raise ValueError(f"expected a class number from 0 up, got {index:g}")
    if names and not names.get(int(index)):
        raise ValueError(f"class {index:g} has no name; the names are {names}")
    return names.get(int(index), str(int(index)))
