"""MVTec AD: a folder of good parts, a folder for each defect, and masks in ground_truth/."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from models.datasets.annotation import Annotation, Labels, Mark
from models.datasets.files import tidy
from models.datasets.folder import GOOD_FOLDERS, MASK_FOLDERS, Folder, key, split_named
from models.errors import DatasetError, ImageError
from models.images import is_image_file, read_image


def is_mvtec(folder: Folder) -> bool:
    has_good_parts = any(folder.is_good(image) for image in folder.images)
    return has_good_parts or bool(_masks(folder))


def read_mvtec(folder: Folder) -> Labels:
    masks = _masks(folder)
    defective = {image: _class_of(folder, image) for image in folder.images if not _shows_good_part(folder, image)}
    mask_of = _pair(folder, defective, masks)
    annotations = [Annotation(image, image) for image in folder.images if image not in defective]
    for image, label in defective.items():
        annotations.append(_defect(folder, image, label, mask_of.get(image)))
    for place, count in Counter(image.parent for image in defective if image not in mask_of).items():
        folder.note(place, f"{count} images have no mask; they count as defective, without boxes")
    return Labels(annotations, sorted(set(defective.values())))


def _masks(folder: Folder) -> list[Path]:
    places = [place for place in folder.above_split() if key(place.name) in MASK_FOLDERS]
    above = [file for place in places for file in Folder(place).files]
    inside = [file for file in folder.files if folder.is_mask(file)]
    return [file for file in inside or above if is_image_file(file) and key(file.parent.name) not in GOOD_FOLDERS]


def _shows_good_part(folder: Folder, image: Path) -> bool:
    # This layout trains on good parts alone, so `train/` may do without the `good/` inside it.
    return folder.is_good(image) or split_named(image.parent.name) == "train"


def _class_of(folder: Folder, image: Path) -> str:
    if not folder.trail(image) or split_named(image.parent.name):
        raise DatasetError(f"{image} could be good or defective; move it into good/ or a folder named after its defect")
    return tidy(image.parent.name)


def _pair(folder: Folder, defective: dict[Path, str], masks: list[Path]) -> dict[Path, Path]:
    by_name = {(key(mask.parent.name), key(mask.stem).removesuffix("_mask")): mask for mask in masks}
    owners: dict[Path, Path] = {}
    for image, label in defective.items():
        mask = by_name.get((key(label), key(image.stem)))
        if mask and owners.setdefault(mask, image) != image:
            raise DatasetError(
                f"{mask} could be the mask of {owners[mask]} or {image}; rename one, or give one product's folder"
            )
    for mask in masks:
        if mask not in owners and mask.is_relative_to(folder.root):
            folder.note_orphan(mask)
    return {image: mask for mask, image in owners.items()}


def _defect(folder: Folder, image: Path, label: str, mask: Path | None) -> Annotation:
    if mask is None:
        return Annotation(image, image, defective=True)
    try:
        pixels = np.atleast_3d(read_image(mask, bit_depth=8)).max(axis=2)
    except ImageError as error:
        folder.note(mask, f"the image counts as defective, without boxes: {error}")
        return Annotation(image, image, defective=True)
    # A soft edge ends at half of white. A mask that never gets that bright holds class numbers.
    regions = (pixels > (127 if pixels.max() > 127 else 0)).astype(np.uint8)
    height, width = regions.shape
    marks = [
        Mark(label, x / width, y / height, (x + w) / width, (y + h) / height)
        for x, y, w, h, _ in cv2.connectedComponentsWithStats(regions)[2][1:].tolist()
    ]
    if not marks:
        folder.note(mask, "is empty; the image counts as defective, without boxes")
    return Annotation(mask, image, marks, normalised=True, stated_size=(width, height), defective=True)
