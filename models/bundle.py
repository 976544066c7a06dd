"""A trained model on disk: a folder of graphs, weights and reference images, described by a manifest."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, JsonValue, ValidationError, model_validator

from models.appearance import Appearance
from models.detections import Detections
from models.detector import NMS_IOU
from models.errors import BundleError
from models.preprocessing import Preprocessing

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
INT8_GRAPH = "model.int8.onnx"
WEIGHTS = "weights.safetensors"
REFERENCES = "references"
REPORT = "report.html"
"""Not hashed: it changes no result, and a calibration writes it anew."""


class Reference(BaseModel, frozen=True, extra="forbid"):
    """An image in the bundle, and what a working engine finds in it."""

    image: str
    boxes: list[tuple[float, float, float, float]]
    scores: list[float]
    labels: list[str]
    defective: bool = False
    """By its labels, whatever the model finds."""

    @property
    def expected(self) -> Detections:
        return Detections.of(self.boxes, self.scores, self.labels)


class Manifest(BaseModel, frozen=True, extra="forbid"):
    format_version: int = FORMAT_VERSION
    name: str
    arch: str
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]]
    """For each class, the least score that counts as a defect unless a rule says otherwise."""
    nms_iou: float = Field(NMS_IOU, gt=0, le=1)
    """Of two boxes of a class that overlap by more, the fainter goes. 1 keeps all."""
    appearance: Appearance
    references: list[Reference] = Field(min_length=1)
    hashes: dict[str, str]
    """The SHA-256 of every other file."""
    training: dict[str, JsonValue]
    accuracy: dict[str, JsonValue] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if set(self.thresholds) != set(self.classes):
            raise ValueError(f"thresholds must name exactly the classes {', '.join(self.classes)}")
        if unhashed := {GRAPH, *(reference.image for reference in self.references)} - set(self.hashes):
            raise ValueError(f"hashes lacks {', '.join(sorted(unhashed))}")
        return self

    @property
    def is_blind(self) -> bool:
        """Whether it would pass even the clearest defects that it was tuned on, as after too short a training."""
        defective = [reference for reference in self.references if reference.defective]
        found = (pair for own in defective for pair in zip(own.labels, own.scores, strict=True))
        return bool(defective) and all(score < self.thresholds[label] for label, score in found)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=1), encoding="utf-8")


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        bundle = cls(folder.resolve(), _read_manifest(folder / MANIFEST))
        bundle.verify()
        return bundle

    def verify(self) -> None:
        for name, expected in self.manifest.hashes.items():
            if not (self.folder / name).is_file() or hash_file(self.folder / name) != expected:
                raise BundleError(f"{self.folder / name} is missing or has changed; copy the whole bundle again")

    @property
    def version(self) -> str:
        """The name, and a digest of everything that can change a result. New optional fields leave it as it is."""
        content = self.manifest.model_dump_json(exclude={"name", "training", "accuracy"}, exclude_defaults=True)
        return f"{self.manifest.name}@{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def hash_files(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): hash_file(path) for path in sorted(folder.rglob("*")) if path.is_file()
    }


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise BundleError(f"{path.parent} is not a bundle: it has no {MANIFEST}. `flawline train` makes one")
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise BundleError(f"{path} has format {version}; this Flawline reads up to {FORMAT_VERSION}. Upgrade it")
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise BundleError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise BundleError(f"{path} is not valid JSON: {error}") from None
