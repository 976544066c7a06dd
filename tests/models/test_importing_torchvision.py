"""A real Faster R-CNN, small and with random weights, against its own predictions."""

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign

from models.bundle import Bundle
from models.engines.choice import Wish, load_detector
from models.importing.importer import import_model
from models.importing.options import Options
from models.importing.probe import draw_pattern

CLASSES = ["__background__", "dent", "scratch"]


def faster_rcnn():
    torch.manual_seed(0)
    backbone = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 8, 3, 2, 1), nn.ReLU())
    backbone.out_channels = 8
    network = FasterRCNN(
        backbone,
        len(CLASSES),
        min_size=96,
        max_size=160,
        rpn_anchor_generator=AnchorGenerator(((16, 32),), ((0.5, 1, 2),)),
        rpn_post_nms_top_n_test=20,
        box_roi_pool=MultiScaleRoIAlign(["0"], 3, 2),
        box_detections_per_img=10,
    )
    # As they start, the scores are so alike that rounding would decide their order.
    nn.init.normal_(network.rpn.head.cls_logits.weight, std=20)
    nn.init.normal_(network.roi_heads.box_predictor.cls_score.weight, std=0.5)
    return network.eval()


def as_tensor(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1) / 255


@pytest.mark.filterwarnings("ignore")  # The tracer warns of each branch that it takes.
def test_boxes_agree_with_torchvision_on_frames_of_any_shape(tmp_path):
    network = faster_rcnn()
    torch.onnx.export(
        network,
        ([as_tensor(draw_pattern(128, 128))],),
        tmp_path / "rcnn.onnx",
        dynamo=False,
        input_names=["images"],
        output_names=["boxes", "labels", "scores"],
        dynamic_axes={"images": {1: "height", 2: "width"}},
    )
    (tmp_path / "bundle").mkdir()
    import_model(tmp_path / "rcnn.onnx", tmp_path / "bundle", "rcnn", None, Options(classes=CLASSES))
    detector, _ = load_detector(Bundle.open(tmp_path / "bundle"), Wish(threads=1, device="cpu"))
    # Scales that are exact in binary: at others, torchvision's own export can round a side one pixel shorter.
    for frame in (draw_pattern(301, 192), draw_pattern(150, 640)):
        with torch.no_grad():
            expected = network([as_tensor(frame)])[0]
        found = detector(frame).detections
        assert len(found) == 10
        assert found.labels.tolist() == [CLASSES[label] for label in expected["labels"]]
        np.testing.assert_allclose(found.boxes, expected["boxes"], atol=1)
        np.testing.assert_allclose(found.scores, expected["scores"], atol=0.01)
