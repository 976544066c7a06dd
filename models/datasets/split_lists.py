"""Text files that list a split's images: VOC's ImageSets/Main/val.txt and Darknet's val.txt."""

from pathlib import Path

from models.datasets.dataset import Split
from models.datasets.files import read_lines
from models.datasets.folder import Folder, split_named


def is_list(folder: Folder, file: Path) -> bool:
    # `test.txt` beside `test.jpg` is that image's label.
    return "imagesets" in folder.trail(file) or (split_named(file.stem) is not None and not folder.namesakes(file.stem))


def read_split_lists(folder: Folder) -> list[tuple[Path, Split]]:
    lists = [file for file in folder.with_suffix(".txt") if is_list(folder, file) and not _other_task(folder, file)]
    listed: list[tuple[Path, Split]] = []
    for file in lists:
        if split := split_named(file.stem):
            listed += [(image, split) for image in listed_images(folder, file, split)]
    placed = {image for image, _ in listed}
    for file in lists:
        if file.stem.lower() == "trainval":
            listed += [(image, "train") for image in listed_images(folder, file, "train") if image not in placed]
    return listed


def listed_images(folder: Folder, file: Path, split: Split) -> list[Path]:
    images = {line: folder.image_named(line, file, split) for line in read_lines(file) if line}
    if missing := [line for line, image in images.items() if image is None]:
        folder.note(file, f"{len(missing)} of the images that it lists are missing, such as {missing[0]}")
    return [image for image in images.values() if image]


def _other_task(folder: Folder, file: Path) -> bool:
    """VOC splits its images differently for segmentation, layout and actions."""
    trail = folder.trail(file)
    return "imagesets" in trail and trail[-1] not in ("imagesets", "main")
