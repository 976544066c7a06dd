"""Images without labels. Defects that are taken for good parts teach a model to pass them, so doubt is an error."""

from collections import Counter
from pathlib import Path

from models.datasets.dataset import Split
from models.datasets.folder import GOOD_FOLDERS, MASK_FOLDERS, Folder, key, split_named
from models.errors import DatasetError

IMAGE_FOLDERS = frozenset({"images", "jpegimages"})
LABEL_FOLDERS = MASK_FOLDERS | {"labels", "annotations"}
DEFECT_FOLDERS = frozenset({"bad", "ng", "nok", "defect", "defects", "defective", "reject", "rejects"})
LABEL_SUFFIXES = (".xml", ".json", ".txt", ".csv", ".xlsx")


def require_only_good_parts(folder: Folder) -> None:
    """For a folder in which no labels were found."""
    if doubt := _doubt_inside(folder) or _doubt_around(folder.root.resolve()):
        raise DatasetError(
            f"{folder.root} has no Pascal VOC, YOLO, COCO or LabelMe labels for its images, and {doubt}. "
            "Give the folder that holds both images and labels, or put good parts in a folder named good"
        )


def usable_images(folder: Folder, splits: dict[Path, Split | None], labelled: set[Path]) -> list[Path]:
    """All but those of a val or test split without any label, which is how sets with secret answers are published."""
    known = labelled | {image for image in splits if folder.is_good(image)}
    usable_splits = {None, "train"} | {splits[image] for image in known}
    for split, count in Counter(split for split in splits.values() if split not in usable_splits).items():
        folder.note(folder.root, f"the {split} split has no labels at all, so its {count} images are left out")
    usable = [image for image, split in splits.items() if split in usable_splits]
    labelled_places = {image.parent for image in known}
    for place, count in Counter(image.parent for image in usable if image.parent not in labelled_places).items():
        folder.note(place, f"none of its {count} images has labels, so they count as good parts")
    return usable


def _doubt_inside(folder: Folder) -> str | None:
    for file in folder.with_suffix(*LABEL_SUFFIXES):
        if not key(file.name).startswith(("readme", "licen")):
            return f"{file} may hold labels that fit none of them"
    for image in folder.images:
        if not all(map(_is_neutral, folder.trail(image))):
            return f"the folder {image.parent} may name a defect"
    return None


def _doubt_around(root: Path) -> str | None:
    if key(root.name) in DEFECT_FOLDERS or split_named(root.name) in ("val", "test"):
        return "its name suggests that not all of them are good"
    neighbours = [*root.parent.glob("*/"), *(root.parent.parent.glob("*/") if _is_neutral(root.parent.name) else ())]
    for place in neighbours:
        if key(place.name) in LABEL_FOLDERS | GOOD_FOLDERS:
            return f"{place} suggests that it is part of a larger dataset"
    return None


def _is_neutral(name: str) -> bool:
    return key(name) in IMAGE_FOLDERS or split_named(name) is not None
