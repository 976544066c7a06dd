"""Imported YOLOs against Ultralytics' own predictions. Needs benchmarks/peers.txt; downloads and sends nothing."""

import contextlib
import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from models.bundle import Bundle
from models.engines.choice import Wish, load_detector
from models.importing.importer import import_model
from models.importing.options import Options
from models.importing.probe import draw_pattern

SIDE_PX = 320
THRESHOLD = 0.25
MOST_SURPLUS = 0.002
"""Where two boxes overlap by almost exactly the NMS limit, rounding decides whether both stay."""
FRAMES = [draw_pattern(*size) for size in ((640, 360), (333, 801), (1283, 517), (150, 97), (2448, 2048))]
EXPORTS = [
    ("yolov5n", {}),  # Ultralytics' yaml of this name is the anchor-free YOLOv5nu.
    ("yolov8n", {}),
    ("yolo11n", {}),
    ("yolo11n", {"imgsz": (192, SIDE_PX)}),
    ("yolo11n", {"dynamic": True}),
    ("yolo11n", {"nms": True}),
    ("yolo26n", {}),
    ("yolo26n", {"nms": False}),
]


def silent_yolo(folder):
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=folder)
    import ultralytics

    ultralytics.settings.update(sync=False)
    return ultralytics.YOLO


def enliven(network):
    """As it starts, a network gives every anchor the same box and score, and any preprocessing would agree."""
    import cv2
    import torch

    images = torch.from_numpy(np.stack([cv2.resize(frame, (SIDE_PX, SIDE_PX)) for frame in FRAMES]))
    images = images.permute(0, 3, 1, 2) / 255
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            # Without this, a deep random network blows rounding errors up to whole pixels.
            torch.nn.init.constant_(module.weight, 0.3)
    for name, branches in network.model[-1].named_children():
        if name.endswith(("cv2", "cv3")):
            for branch in branches:
                branch[-1].register_forward_pre_hook(_scaler(*((-5.5, 1) if name.endswith("cv3") else (2, 0.4))))
    with torch.no_grad():
        network.train()(images)
    for module in network.modules():
        module._forward_pre_hooks.clear()


def _scaler(mean, deviation):
    def scale(layer, inputs):
        layer.bias.zero_()
        result = layer.forward(*inputs)
        gain = deviation / result.std((0, 2, 3))
        layer.weight.mul_(gain[:, None, None, None])
        layer.bias.copy_(mean - gain * result.mean((0, 2, 3)))

    return scale


def export(yolo, name, settings):
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = yolo(f"{name}.yaml")
    enliven(model.model)
    return Path(model.export(format="onnx", device="cpu", **{"imgsz": SIDE_PX} | settings))


def compare(peer, bundle, size):
    """For each box of the peer's, how far off our nearest box of its class is; and how many more we have."""
    detector, _ = load_detector(bundle, Wish(threads=1, device="cpu"))
    differences, surplus = [], 0
    for frame in FRAMES:
        bgr = np.ascontiguousarray(frame[..., ::-1])
        theirs = peer.predict(bgr, imgsz=size, conf=THRESHOLD, max_det=10_000, device="cpu")[0].boxes.data.numpy()
        theirs = theirs[(theirs[:, 2:4] > theirs[:, :2]).all(axis=1)]  # A box in the padding has no area in the frame.
        ours = detector(frame, THRESHOLD).detections
        for *box, _, label in theirs:
            alike = ours.boxes[ours.labels == peer.names[int(label)]]
            differences.append(abs(alike - box).max(axis=1).min(initial=np.inf))
        surplus += len(ours) - len(theirs)
    return differences, surplus


def main():
    logging.getLogger("models").setLevel(logging.ERROR)
    agrees = True
    print(f"{'export':<34}{'layout':<22}{'boxes':>6}{'surplus':>9}{'largest difference, px':>24}")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        yolo = silent_yolo(scratch)
        for name, settings in EXPORTS:
            graph, folder = export(yolo, name, settings), Path(tempfile.mkdtemp(dir=scratch))
            layout = import_model(graph, folder, name, None, Options()).arch
            peer = yolo(graph, task="detect")
            differences, surplus = compare(peer, Bundle.open(folder), settings.get("imgsz", SIDE_PX))
            largest = max(differences, default=np.inf)
            agrees &= largest <= 1 and surplus <= MOST_SURPLUS * len(differences)
            title = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
            print(f"{title:<34}{layout:<22}{len(differences):>6}{surplus:>9}{largest:>24.4f}", flush=True)
    sys.exit(0 if agrees else "some boxes disagree")


if __name__ == "__main__":
    main()
