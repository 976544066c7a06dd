"""Three sets of images that never mix: to learn from, to choose on, and to report on."""

from typing import NamedTuple

from models.datasets.dataset import Dataset, Sample
from models.datasets.splitting import hold_out, reported_split, same_pictures
from models.errors import DatasetError

TUNING_SHARE = 0.1
GOOD_TUNING_SHARE = 0.15
MOST_TUNING_IMAGES = 500
REPORTED_SHARE = 0.15
LEAST_IMAGES = 5


class Splits(NamedTuple):
    learning: list[Sample]
    tuning: list[Sample]
    """For the threshold and the choice of precision."""
    reported: list[Sample]


def split_for_training(dataset: Dataset) -> Splits:
    learning, tuning, reported = split_three_ways(dataset)
    # A defect without a box would be learned as background.
    learning = [sample for sample in learning if sample.labels or not sample.defective]
    if not any(sample.labels for sample in learning) or not tuning:
        raise DatasetError("too few training images have a labelled defect; label some more")
    return Splits(learning, tuning, reported)


def split_good_parts(dataset: Dataset) -> Splits:
    """For an anomaly model, which meets defective parts only in the report."""
    learning, tuning, reported = split_three_ways(dataset)
    good = [sample for sample in learning + tuning if not sample.defective]
    if (count := len(same_pictures(good))) < LEAST_IMAGES:
        raise DatasetError(f"an anomaly model needs at least {LEAST_IMAGES} good parts to learn from; found {count}")
    return Splits(*hold_out(good, min(GOOD_TUNING_SHARE, MOST_TUNING_IMAGES / len(good))), reported)


def split_three_ways(dataset: Dataset) -> Splits:
    if len(dataset.samples) < LEAST_IMAGES:
        raise DatasetError(f"training needs at least {LEAST_IMAGES} images; the dataset has {len(dataset.samples)}")
    reported = reported_split(dataset)
    if len(reported) == len(dataset.samples):
        rest, reported = hold_out(dataset.samples, REPORTED_SHARE)
    else:
        seen_in_report = {sample.fingerprint for sample in reported}
        rest = [sample for sample in dataset.samples if sample.fingerprint not in seen_in_report]
    tuning = [sample for sample in rest if sample.split == "val"]
    if 0 < len(tuning) < len(rest):
        learning = [sample for sample in rest if sample.split != "val"]
    else:
        learning, tuning = hold_out(rest, min(TUNING_SHARE, MOST_TUNING_IMAGES / max(1, len(rest))))
    return Splits(learning, tuning, reported)
