"""The command that wraps a detector from elsewhere."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from models.importing.options import LayoutName, Normalisation, Options, Resize


def import_model(
    model: Annotated[Path, Argument(metavar="MODEL.onnx", exists=True, dir_okay=False)],
    out: Annotated[Path, Option(help="The bundle's folder. A bundle there is replaced once the new one is whole.")],
    samples: Annotated[Path | None, Option(exists=True, file_okay=False, help="Frames from the line.")] = None,
    classes: Annotated[str | None, Option(metavar="A,B,...", help="Default: the model's own names.")] = None,
    threshold: Annotated[float | None, Option(min=0.005, max=1, help="The least score of a defect.")] = None,
    layout: Annotated[LayoutName | None, Option(help="Where the outputs leave it open.")] = None,
    size: Annotated[str | None, Option(metavar="WIDTH[xHEIGHT]", help="Where the graph takes any size.")] = None,
    resize: Annotated[Resize | None, Option(help="Default: as the model's framework does.")] = None,
    normalise: Annotated[Normalisation | None, Option(help="Default: as the model's framework does.")] = None,
    nms_iou: Annotated[float | None, Option(min=0.01, max=1, help="1 suppresses nothing.")] = None,
    first_label: Annotated[int, Option(min=0, max=1, help="0 for a torchvision model with no background.")] = 1,
    bit_depth: Annotated[int, Option(min=8, max=16, help="How many bits of a 16-bit file hold the picture.")] = 16,
) -> None:
    """Make a bundle of a YOLO, torchvision or DETR detector that was exported to ONNX."""
    from models.importing import importer
    from service.offline.publishing import staged_bundle

    if model.resolve().is_relative_to(out.resolve()):
        raise BadParameter("it holds the model itself; choose another folder", param_hint="--out")
    options = Options(
        layout=layout,
        classes=None if classes is None else _names(classes),
        first_label=first_label,
        size=None if size is None else _size(size),
        resize=resize,
        normalise=normalise,
        threshold=threshold,
        nms_iou=nms_iou,
        bit_depth=bit_depth,
    )
    with staged_bundle(out) as folder:
        manifest = importer.import_model(model, folder, out.resolve().name, samples, options)
    print(f"Wrote the {manifest.arch} bundle {out}, for {', '.join(manifest.thresholds)}.")


def _names(text: str) -> list[str]:
    if not all(names := [name.strip() for name in text.split(",")]):
        raise BadParameter("a name is empty", param_hint="--classes")
    return names


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{1,3})(?:x([1-9]\d{1,3}))?", text)):
        raise BadParameter("write it as 640 or 640x480, with sides from 10 to 9999", param_hint="--size")
    return int(match[1]), int(match[2] or match[1])
