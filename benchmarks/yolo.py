"""The peer's networks. Their weights are random, which changes no layer's time."""

import contextlib
import sys

import nncf
import numpy as np
import openvino
import torch
from ultralytics import YOLO, settings
from ultralytics.nn.tasks import DetectionModel

NAMES = ("yolo11n", "yolo26n")
CLASSES = 6
settings.update(sync=False)


def onnx_graph(work, name, side_px):
    path = work / f"{name}-{side_px}.onnx"
    if not path.exists():
        network = DetectionModel(f"{name}.yaml", nc=CLASSES, verbose=False).train()
        with torch.no_grad():  # Untrained batch norms would let the signal fade, and the exporter would merge layers.
            for _ in range(40):
                network(torch.rand(2, 3, 128, 128))
        torch.save({"model": network.eval(), "train_args": {"task": "detect"}}, path.with_suffix(".pt"))
        with contextlib.redirect_stdout(sys.stderr):
            YOLO(path.with_suffix(".pt")).export(format="onnx", imgsz=side_px, device="cpu")
    return path


def int8_graph(work, name, side_px):
    path = work / f"{name}-{side_px}-int8.xml"
    if not path.exists():
        inputs = nncf.Dataset(list(np.random.default_rng(0).random((8, 1, 3, side_px, side_px), np.float32)))
        with contextlib.redirect_stdout(sys.stderr):
            model = nncf.quantize(
                openvino.Core().read_model(onnx_graph(work, name, side_px)),
                inputs,
                preset=nncf.QuantizationPreset.MIXED,
                subset_size=8,
            )
        openvino.save_model(model, path, compress_to_fp16=False)
    return path
