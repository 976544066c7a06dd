"""A foreign ONNX file, and what it says about itself."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import onnx
from google.protobuf.message import DecodeError

from models.errors import ModelError

OLDEST_OPSET = 10
MASK_INPUT = "pixel_mask"
PIXEL_TYPES = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
Dims = tuple[int | None, ...]
"""None where the graph takes any length."""


class UnknownModelError(ModelError):
    """The file is not a detector that can be imported as it is."""


@dataclass(frozen=True)
class Source:
    model: onnx.ModelProto

    @classmethod
    def read(cls, path: Path) -> Self:
        source = cls(_load(path))
        source._check()
        return source

    @property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        weights = {initializer.name for initializer in self.model.graph.initializer}  # Old exporters list them too.
        return [value for value in self.model.graph.input if value.name not in weights]

    @property
    def image(self) -> onnx.ValueInfoProto:
        return next(value for value in self.inputs if value.name != MASK_INPUT)

    @property
    def mask(self) -> onnx.ValueInfoProto | None:
        return next((value for value in self.inputs if value.name == MASK_INPUT), None)

    @property
    def channels(self) -> int:
        return dims(self.image)[-3] or 3

    @property
    def takes_batches(self) -> bool:
        return len(dims(self.image)) == 4 and dims(self.image)[0] is None

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """(width, height)"""
        height, width = dims(self.image)[-2:]
        return (width, height) if width and height else None

    @property
    def stated_size(self) -> tuple[int, int] | None:
        match self.metadata("imgsz"):
            case int(side):
                return side, side
            case [int(height), int(width)]:
                return width, height
        return None

    @property
    def names(self) -> list[str] | None:
        match self.metadata("names") or self.metadata("id2label"):
            case dict(by_id) if all(str(key).isdigit() for key in by_id):
                return [str(by_id[key]) for key in sorted(by_id, key=int)]
            case list(names):
                return list(map(str, names))
        return None

    def metadata(self, key: str) -> Any:
        text = next((entry.value for entry in self.model.metadata_props if entry.key == key), "None")
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError):
            return text

    def refusal(self, problem: str) -> UnknownModelError:
        takes, gives = _describe(self.inputs), _describe(self.model.graph.output)
        return UnknownModelError(f"{problem}. The model takes {takes or 'nothing'} and gives {gives}")

    def _check(self) -> None:
        if (task := self.metadata("task")) not in (None, "detect"):
            raise self.refusal(f"its task is {task}, and only detectors of upright boxes can be imported")
        if self.metadata("head") == "RTDETRDecoder":
            raise self.refusal("Ultralytics' RT-DETR has a layout of its own, which can't be imported")
        images = [value for value in self.inputs if value.name != MASK_INPUT]
        if len(images) != 1 or not _holds_pixels(images[0]):
            raise self.refusal("expected one input of floats, (batch, 1 or 3, height, width), and at most a pixel_mask")
        if self.mask and len(dims(self.mask)) != 3:
            raise self.refusal("expected a pixel_mask of (batch, height, width)")
        if dims(self.image)[:-3] not in ((), (1,), (None,)):
            raise self.refusal("its batch is fixed above 1; export it with a batch of 1, or a dynamic one")
        if any(one.domain in ("", "ai.onnx") and one.version < OLDEST_OPSET for one in self.model.opset_import):
            raise self.refusal(f"its opset is too old; export it with {OLDEST_OPSET} or later")


def dims(value: onnx.ValueInfoProto) -> Dims:
    return tuple(dim.dim_value if dim.dim_value > 0 else None for dim in value.type.tensor_type.shape.dim)


def element_type(value: onnx.ValueInfoProto) -> int:
    return value.type.tensor_type.elem_type


def shape_text(shape: Dims) -> str:
    return f"({', '.join('any' if length is None else str(length) for length in shape)})"


def _describe(values: Iterable[onnx.ValueInfoProto]) -> str:
    return ", ".join(
        f"{value.name} {onnx.TensorProto.DataType.Name(element_type(value)).lower()} {shape_text(dims(value))}"
        for value in values
    )


def _holds_pixels(value: onnx.ValueInfoProto) -> bool:
    return element_type(value) in PIXEL_TYPES and len(dims(value)) in (3, 4) and dims(value)[-3] in (None, 1, 3)


def _load(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise UnknownModelError(f"{path} is not a whole ONNX model; export the detector to ONNX with its own framework")
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        raise UnknownModelError(f"{path} keeps its weights in another file; copy that beside it ({error})") from None
    return model
