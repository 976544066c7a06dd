"""A folder in any known layout to a dataset."""

from collections import defaultdict
from pathlib import Path

from models.datasets.annotation import Annotation
from models.datasets.dataset import Dataset
from models.datasets.folder import Folder
from models.datasets.samples import make_sample
from models.datasets.voc import read_voc


def read_dataset(root: Path) -> Dataset:
    folder = Folder(root)
    by_image: dict[Path, list[Annotation]] = defaultdict(list)
    for annotation in read_voc(folder).annotations:
        by_image[annotation.image].append(annotation)
    made = (make_sample(folder, image, by_image[image], folder.split_of(image)) for image in folder.images)
    samples = tuple(filter(None, made))
    classes = sorted({label for sample in samples for label in sample.labels})
    return Dataset(tuple(classes), samples, tuple(folder.problems))
