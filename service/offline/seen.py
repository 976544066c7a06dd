"""Which pictures a model has met, so that no figure is taken from them. A bundle notes them by their pixels."""

from collections.abc import Iterable, Sequence
from typing import Literal

from models.bundle import Manifest
from models.datasets.dataset import Sample

Role = Literal["learned", "tuned"]


def noting(manifest: Manifest, role: Role, samples: Iterable[Sample]) -> Manifest:
    marks = _noted(manifest, role) | set(map(_mark, samples))
    return manifest.model_copy(update={"training": manifest.training | {role: " ".join(sorted(marks))}})


def has_notes(manifest: Manifest) -> bool:
    return "learned" in manifest.training


def seen_among(manifest: Manifest, role: Role, samples: Sequence[Sample]) -> set[Sample]:
    marks = _noted(manifest, role)
    return {sample for sample in samples if marks and _mark(sample) in marks}


def _noted(manifest: Manifest, role: Role) -> set[str]:
    return set(str(manifest.training.get(role, "")).split())


def _mark(sample: Sample) -> str:
    return sample.fingerprint[:5].hex()
