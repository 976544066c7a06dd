import logging
import math
import time

import numpy as np
import onnx
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch import nn
from torchvision import ops

from models.architectures import PAPERS, SWITCHES
from models.blueprint import Blueprint
from models.bundle import GRAPH, Bundle
from models.detector import Detector
from models.engines.choice import Wish, load_detector
from models.engines.openvino import OpenVinoEngine
from models.errors import ModelError
from models.export.packing import Packing
from models.export.torch_engine import load_network
from models.networks import anchors
from models.networks.building import build
from models.networks.deformable import Deformable
from models.networks.network import Start, Targets, normalised, through
from models.networks.papers import valve
from models.networks.papers.steel_stem import small_kernel_stem
from models.networks.papers.tire import Zf
from models.networks.rcnn import choosing
from models.networks.rcnn.pooling import Pooling
from models.preprocessing import Preprocessing
from models.training import loop, train
from models.training.regimen import regimen_for
from models.training.splits import split_for_training
from tests.spots import write_spots

ONE_BOX_AND_NONE = Targets(torch.tensor([[[8.0, 4, 40, 50]], [[0, 0, 0, 0]]]), torch.tensor([[1], [-1]]))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def shallow(monkeypatch):
    """Backbones with one block a stage: every kind of layer, in a fraction of the time."""
    create = timm.create_model

    def create_shallow(name, *arguments, **options):
        if name == "darknet53":
            net = create(name, *arguments, **options)
            for stage in net.stages:
                stage.blocks = stage.blocks[:1]
            return net
        return create(name, *arguments, **options, **({"mlp_ratio": 0.01} if "vgg" in name else {"layers": [1] * 4}))

    monkeypatch.setattr(timm, "create_model", create_shallow)
    monkeypatch.setattr(valve, "MODULES", 1)


def noise(*shape):
    return torch.randint(0, 255, shape, dtype=torch.uint8)


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize("arch", PAPERS)
def test_fit_export_and_serve(arch, shallow, tmp_path, monkeypatch):
    def fit_two_steps(network, batches, seconds, cores, report, regimen, checkpoint):
        for module in network.modules():
            if isinstance(module, Deformable):
                nn.init.normal_(module.offsets.weight, std=0.01)
                nn.init.normal_(module.offsets.bias)
            if isinstance(module, nn.BatchNorm2d):
                nn.init.ones_(module.weight)  # Or the residual branches would hardly show in the outputs.
        return loop.fit(network, batches, math.inf, 1, report, regimen)

    monkeypatch.setattr(logging.getLogger("torch.__trace"), "handlers", [])  # With pytest's, torch traces everything.
    monkeypatch.setattr(train, "fit", fit_two_steps)
    monkeypatch.setattr(train, "EXAMPLE_PIXELS", 2**14)
    monkeypatch.setattr(train, "HEAVY_PACKING", Packing(2, 2, 0, 0))
    monkeypatch.setattr(loop, "SETTLING_BATCHES", 1)
    dataset, folder = write_spots(tmp_path / "data", 12), tmp_path / "bundle"
    blueprint = Blueprint(arch=arch, input_px=64, multi_scale=arch == "steel-hourglass34")
    folder.mkdir()
    order = train.Order("test", time.monotonic(), tmp_path / "checkpoint", blueprint, "random", most_steps=2)
    train.train(split_for_training(dataset), dataset.classes, order, folder, lambda _: None)

    bundle = Bundle.open(folder)
    assert Blueprint.of(bundle).model_copy(update={"crop_px": 256}) == blueprint
    assert bundle.manifest.preprocessing.equalises == (arch == "tire-rcnn")
    assert isinstance(load_detector(bundle, Wish(1, "cpu")).detector, Detector)  # It has got its references right.
    images = noise(3, 96, 32, 1).numpy()
    found, expected = OpenVinoEngine(folder / GRAPH, 1)(images), load_network(bundle)(torch.tensor(images))
    assert found.boxes.shape == expected[0].shape and found.scores.shape[::2] == (3, 2)
    assert np.allclose(found.scores.max(axis=1), expected[1].detach().amax(dim=1), rtol=0.1)
    layers = [node.op_type for node in onnx.load(folder / GRAPH).graph.node]
    assert "steel" not in arch or layers.count("BatchNormalization") == 0


@pytest.mark.parametrize("arch", ["bearing-rcnn", "valve-rcnn", "tire-rcnn", "ring-yolov3", "steel-hourglass18"])
def test_every_parameter_learns_without_the_papers_changes_too_and_without_defects(arch, shallow):
    network = build(Blueprint(arch=arch, without=SWITCHES[arch], crop_px=64), Start(3, 2))
    nothing = Targets(torch.zeros(2, 1, 4), torch.full((2, 1), -1))
    for targets in (ONE_BOX_AND_NONE, nothing):
        gradients = torch.autograd.grad(network.loss(noise(2, 64, 64, 3), targets), list(network.parameters()))
        assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
def test_a_deformable_layer_starts_plain_and_moves_as_torchvisions(stride, dilation):
    plain, features = nn.Conv2d(5, 7, 3, stride, dilation, dilation, bias=False), torch.randn(2, 5, 9, 12)
    layer = Deformable(plain)
    assert torch.allclose(layer(features), plain(features), atol=1e-5)
    nn.init.normal_(layer.offsets.weight, std=0.3)
    expected = ops.deform_conv2d(features, layer.offsets(features), plain.weight, None, stride, dilation, dilation)
    assert torch.allclose(layer(features), expected, atol=1e-4)


def test_the_bearing_backbone():
    backbone = build(Blueprint(arch="bearing-rcnn"), Start(1, 2)).backbone
    deformable = [sum(isinstance(module, Deformable) for module in stage.modules()) for stage in backbone.stages]
    assert deformable == [0, 4, 6, 3]
    assert [level.shape[2] for level in backbone(torch.zeros(2, 1, 128, 128))] == [32, 16, 8, 4, 2]


def test_a_region_is_read_from_the_level_of_its_size_as_the_maximum_of_four_samples():
    levels, strides = [torch.randn(2, 3, 64 // step, 48 // step) for step in (1, 2, 4)], (4, 8, 16)
    regions = torch.tensor([[20.0, 30, 50, 70], [40, 20, 110, 100], [17, 33, 170, 220]]).expand(2, -1, -1)
    pooled = Pooling(strides, 7, aligns=True)(levels, regions).unflatten(0, (2, 3))
    for index, (level, stride) in enumerate(zip(levels, strides, strict=True)):
        samples = ops.roi_align(level, list(regions[:, index, None]), 14, 1 / stride, 1, aligned=True)
        assert torch.allclose(pooled[:, index], nn.MaxPool2d(2)(samples), atol=1e-4)


def test_the_valve_papers_anchors_and_parameters():
    # The paper rounds the sides at base 16 to whole pixels, and only then scales them.
    papers = [
        (width * scale, height * scale)
        for width, height in [(23, 12), (16, 16), (11, 22), (8, 32)]
        for scale in (4, 8, 16)
    ]
    assert torch.allclose(valve.ANCHOR_SIDES, torch.tensor(papers).float(), rtol=0.06)
    assert parameters(valve.InceptionResidual()) == pytest.approx(983e3, rel=0.015)
    block = parameters(nn.Conv2d(256, 512, 1)) + valve.MODULES * parameters(valve.InceptionResidual())
    assert block == pytest.approx(5898e3, rel=0.015)


def test_the_valve_backbone_starts_out_like_vgg(shallow):
    images, outputs = noise(8, 96, 96, 1), []
    for without, examples in [(("inception",), None), ((), images), ((), None)]:
        torch.manual_seed(0)
        backbone = build(Blueprint(arch="valve-rcnn", without=without), Start(1, 2, images=examples)).backbone
        outputs.append(backbone.conv5(backbone.inception(backbone.conv4(backbone.early(normalised(images))))))
    vgg, fitted, unfitted = outputs
    assert (fitted - vgg).norm() < 0.2 * vgg.norm() < (unfitted - vgg).norm()


def test_mining_picks_the_highest_losses_that_lie_apart():
    network = build(Blueprint(arch="tire-rcnn"), Start(1, 2))
    network.effort = network.effort._replace(trained=5)
    levels, corners = [torch.randn(2, 256, 16, 16)], torch.rand(2, 30, 2) * 120
    regions, is_real = anchors.around(corners + 60, torch.full((2, 30, 2), 120)), torch.arange(30).expand(2, -1) > 3
    chosen, _ = network.choose(levels, regions, is_real, ONE_BOX_AND_NONE)
    for boxes, losses, own in zip(
        regions, network.judge.losses(levels, regions, ONE_BOX_AND_NONE), chosen, strict=True
    ):
        assert own.tolist() == (4 + ops.nms(boxes[4:], losses[4:], 0.6)[:5]).tolist()


@settings(max_examples=25)
@given(seed=st.integers(0, 2**16), count=st.integers(1, 40))
def test_matrix_suppression_becomes_the_greedy_one(seed, count):
    torch.manual_seed(seed)
    boxes, scores = anchors.around(torch.rand(1, 40, 2) * 30, 10 + torch.rand(1, 40, 2) * 20), torch.rand(1, 40)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choosing, "NMS_ROUNDS", 40)
        chosen, is_real = choosing.best_apart(boxes, scores, 0.5, count, among=40)
    assert chosen[is_real].tolist() == ops.nms(boxes[0], scores[0], 0.5)[:count].tolist()


@pytest.mark.parametrize(("positives", "drawn"), [(0, 0), (20, 20), (400, 128)])
def test_half_of_256_anchors_are_positive_where_there_are_enough(positives, drawn):
    order = torch.arange(1000)[None]
    chosen, is_real = choosing.balanced(order < positives, order >= 500, 256)
    assert is_real.all() and (chosen < positives).sum() == drawn and (chosen >= 500).sum() == 256 - drawn


def test_clustering_finds_the_ring_papers_anchors_among_boxes_like_them():
    papers = torch.tensor([(28, 27), (27, 54), (53, 30), (43, 55), (68, 45), (46, 87), (64, 69), (99, 56), (84, 98)])
    sides = papers.repeat(50, 1) * (0.98 + 0.04 * torch.rand(450, 2))
    assert anchors.shape_iou(papers, anchors.cluster_sides(sides, 9)).amax(dim=1).min() > 0.95
    assert anchors.cluster_sides(sides[:2], 9).isfinite().all()


def test_yolov3_has_its_known_size():
    network = build(Blueprint.chosen(None, arch="ring-yolov3"), Start(3, 80)).to("meta")
    assert parameters(network) == 61_949_149
    assert network(torch.zeros(1, 416, 416, 3, device="meta"))[0].shape[1] == 3 * (52**2 + 26**2 + 13**2)


def test_the_steel_levels_end_at_5_by_5(shallow):
    stages = build(Blueprint(arch="steel-hourglass18"), Start(1, 2)).stages
    assert [level.shape[2] for level in through(stages, torch.zeros(1, 1, 320, 320))] == [40, 20, 10, 5]


@pytest.mark.parametrize("channels", [1, 3])
def test_the_steel_stem_starts_as_the_convolution_that_it_replaces(channels):
    large, norm, images = (
        nn.Conv2d(channels, 64, 7, 2, 3, bias=False),
        nn.BatchNorm2d(64),
        torch.randn(2, channels, 32, 64),
    )
    assert torch.allclose(small_kernel_stem(large, norm).eval()(images), norm(large(images)).relu(), atol=1e-3)


def test_weights_from_a_file_where_there_is_no_download(tmp_path):
    with pytest.raises(ModelError, match=r"zf\.safetensors can't be loaded"):
        build(Blueprint(arch="tire-rcnn"), Start(1, 2, tmp_path))
    save_file((given := Zf(3)).state_dict(), tmp_path / "zf.safetensors")
    loaded = build(Blueprint(arch="tire-rcnn"), Start(1, 2, tmp_path)).backbone.zf
    grey = torch.randn(2, 1, 32, 32)
    assert torch.allclose(loaded(grey)[1], given(grey.expand(-1, 3, -1, -1))[1], atol=1e-3)


def test_equalisation_spreads_a_dull_frame():
    dull = np.random.default_rng(0).integers(100, 120, (64, 96, 3), np.uint8)
    _, (tile,) = Preprocessing(channels=3, scale=1, equalises=True).cut(dull)
    assert np.quantile(tile, [0, 0.25, 0.75, 1]) == pytest.approx([0, 64, 192, 255], abs=14)


@pytest.mark.parametrize(
    ("arch", "without", "rates"),
    [
        ("bearing-rcnn", (), {4_999: 0.05, 5_001: 0.005, 15_001: 0.0002}),
        ("valve-rcnn", (), {39_999: 0.01, 40_001: 0.0001}),
        ("ring-yolov3", (), {7_000: 0.001}),
        ("steel-hourglass18", (), {9_999: 0.01, 10_001: 0.001, 50_000: 0.00001}),
        ("steel-hourglass18", ("head-norm",), {9_999: 0.001}),
    ],
)
def test_the_papers_schedules(arch, without, rates):
    regimen = regimen_for(Blueprint(arch=arch, preset="paper", without=without), 320)
    assert {step: regimen.rate_at(step / regimen.most_steps) for step in rates} == pytest.approx(rates)
    assert isinstance(regimen.optimizer(nn.Linear(1, 1)), torch.optim.SGD)


@pytest.mark.parametrize(
    ("without", "crop_px", "bfloat16"), [((), 128, True), ((), 64, False), (("stem",), 128, False)]
)
def test_no_map_of_a_single_cell_trains_in_bfloat16(without, crop_px, bfloat16):
    assert regimen_for(Blueprint(arch="steel-hourglass18", without=without), crop_px).bfloat16 == bfloat16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arch": "tire-rcnn", "without": ["fpn"]}, "no switch fpn; it has fusion, mining, equalisation"),
        ({"arch": "tire-rcnn", "size": "tiny"}, "--size is for swift"),
        ({"multi_scale": True}, "--multi-scale is for steel"),
        ({"preset": "paper"}, "no paper"),
    ],
)
def test_an_option_without_effect_is_refused(options, message):
    with pytest.raises(ModelError, match=message):
        Blueprint.chosen(None, **options)
