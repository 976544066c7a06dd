"""A folder in any known layout to a dataset."""

from collections import Counter, defaultdict
from pathlib import Path

from models.datasets.annotation import Annotation, Labels
from models.datasets.coco import read_coco
from models.datasets.dataset import SPLITS, Dataset, Split
from models.datasets.files import blaming, read_json
from models.datasets.folder import Folder
from models.datasets.labelme import read_labelme
from models.datasets.mvtec import is_mvtec, read_mvtec
from models.datasets.samples import make_sample
from models.datasets.split_lists import read_split_lists
from models.datasets.unlabelled import require_only_good_parts, usable_images
from models.datasets.voc import read_voc
from models.datasets.yolo import read_yolo
from models.errors import DatasetError

UNREADABLE_SUFFIXES = (".gif", ".heic", ".heif", ".avif", ".jfif", ".jp2", ".dng", ".raw")


def read_dataset(root: Path) -> Dataset:
    """Reads labels, masks and image headers. What is odd becomes a problem, and what is ambiguous a DatasetError."""
    folder = Folder(root)
    for file in folder.with_suffix(*UNREADABLE_SUFFIXES):
        folder.note(file, "left out; convert it to PNG or JPEG")
    labels = _read_labels(folder)
    by_image: dict[Path, list[Annotation]] = defaultdict(list)
    for annotation in labels.annotations:
        by_image[annotation.image].append(annotation)
    splits = _assign_splits(folder, sorted({*folder.images, *by_image}), labels.listed + read_split_lists(folder))
    images = usable_images(folder, splits, set(by_image))
    samples = tuple(filter(None, (make_sample(folder, image, by_image[image], splits[image]) for image in images)))
    if not samples:
        raise DatasetError("; ".join([f"{root} holds no usable images", *folder.problems[:3]]))
    classes = [*labels.classes, *sorted({label for sample in samples for label in sample.labels})]
    return Dataset(tuple(dict.fromkeys(classes)), samples, tuple(dict.fromkeys(folder.problems)))


def _read_labels(folder: Folder) -> Labels:
    # Every reader gets its turn, because converted sets keep both formats and labelImg can switch midway.
    labels = read_voc(folder)
    labels.add(read_yolo(folder))
    for file in folder.with_suffix(".json"):
        labels.add(_read_json_labels(folder, file))
    if labels.annotations or not folder.images:
        return labels
    if is_mvtec(folder):
        return read_mvtec(folder)
    require_only_good_parts(folder)
    return Labels()


def _read_json_labels(folder: Folder, file: Path) -> Labels:
    content = read_json(file)
    with blaming(file):
        match content:
            case {"shapes": _}:
                return read_labelme(folder, file, content)
            case {"images": _, "annotations": _}:
                return read_coco(folder, file, content)
    folder.note(file, "not read, because it holds neither COCO nor LabelMe labels")
    return Labels()


def _assign_splits(folder: Folder, images: list[Path], listed: list[tuple[Path, Split]]) -> dict[Path, Split | None]:
    # An image that was learnt from can't also judge the model, so the earliest split keeps it.
    earliest = dict(sorted(listed, key=lambda entry: SPLITS.index(entry[1]), reverse=True))
    twice = Counter((earliest[image], split) for image, split in dict.fromkeys(listed) if split != earliest[image])
    for (kept, lost), count in twice.items():
        folder.note(folder.root, f"{count} images are listed in both {kept} and {lost}; they count as {kept} only")
    splits = {image: earliest.get(image) or folder.split_of(image) for image in images}
    outside = [image for image, split in splits.items() if split is None]
    if 0 < len(outside) < len(images):
        folder.note(folder.root, f"{len(outside)} images are in no split, such as {outside[0]}")
    return splits
