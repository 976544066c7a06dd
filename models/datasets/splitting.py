"""Which samples to learn from, and which to be judged on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from models.datasets.dataset import Dataset, Sample


def reported_split(dataset: Dataset) -> list[Sample]:
    """The test split, else val, else everything. A split without label files was already left out when reading."""
    return dataset.split("test") or dataset.split("val") or list(dataset.samples)


def same_pictures(samples: Iterable[Sample]) -> list[list[Sample]]:
    """Groups by pixels, in an order that looks random and depends on nothing but the pixels."""
    groups: dict[bytes, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.fingerprint].append(sample)
    return [groups[fingerprint] for fingerprint in sorted(groups)]


def hold_out(samples: Sequence[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    """(kept, held out): `share` of each class and of the good parts, with copies of a picture on one side.

    A class with two pictures or more is on both sides. Renaming files changes nothing, and adding some changes little.
    """
    if not 0 < share < 1:
        raise ValueError(f"the share to hold out must lie between 0 and 1, got {share}")
    pictures = same_pictures(samples)
    chosen: list[list[Sample]] = []
    for stratum in _strata(pictures):
        chosen += stratum[: min(max(1, round(share * len(stratum))), len(stratum) - 1)]
    if not chosen and len(pictures) > 1:
        chosen = pictures[:1]
    held = {sample for picture in chosen for sample in picture}
    return [sample for sample in samples if sample not in held], [sample for sample in samples if sample in held]


def _strata(pictures: list[list[Sample]]) -> Iterable[list[list[Sample]]]:
    """A picture with several classes goes with the rarest, which has the most to lose."""
    kinds = [{kind for sample in picture for kind in _kinds(sample)} for picture in pictures]
    counts = Counter(kind for found in kinds for kind in found)
    strata: dict[str, list[list[Sample]]] = defaultdict(list)
    for picture, found in zip(pictures, kinds, strict=True):
        strata[min(found, key=lambda kind: (counts[kind], kind), default="")].append(picture)
    return strata.values()


def _kinds(sample: Sample) -> Sequence[str]:
    # A defect without a box is known only by its folder.
    return sample.labels or ([sample.path.parent.name] if sample.defective else [])
