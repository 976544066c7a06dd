import itertools
import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import timm
import torch
from safetensors.torch import save_file

from models.bundle import GRAPH, WEIGHTS, Bundle
from models.datasets.reading import read_dataset
from models.detections import Detections
from models.detector import Detector
from models.errors import BundleError
from models.export.graph import check_export
from models.export.torch_engine import TorchEngine, load_network
from models.metrics import mean_average_precision
from models.networks.backbones import MOBILENET
from models.networks.network import Targets
from models.networks.swift import swift
from models.training import loop
from models.training.batches import Batches
from models.training.plan import Plan, make_plan
from models.training.splits import split_for_training
from models.training.thresholds import choose_threshold
from service.offline.publishing import checkpoint_path
from tests.pictures import demo_bundle, ring
from tests.running import FLAWLINE, flawline, wait_until
from tests.spots import write_spots


@pytest.mark.parametrize(
    ("options", "channels", "bit_depth", "transposes"),
    [
        ({}, 1, 16, True),
        ({"tint": (1, 1, 1)}, 1, 16, True),
        ({"tint": (1, 1, 0.5)}, 3, 16, True),
        ({"gain": 16}, 1, 12, True),
        ({"gain": 4, "spot_px": (60, 20)}, 1, 10, False),
    ],
)
def test_the_plan_follows_the_data(tmp_path, options, channels, bit_depth, transposes):
    samples = write_spots(tmp_path, 6, **options).samples
    plan = make_plan(samples)
    assert (plan.preprocessing.channels, plan.preprocessing.bit_depth, plan.transposes) == (
        channels,
        bit_depth,
        transposes,
    )
    assert samples[0].read(bit_depth).max() == 250  # As a camera's top 8 bits would be.


def test_augmented_boxes_stay_on_their_defects(tmp_path):
    dataset = write_spots(tmp_path, 9, spot_px=(30, 24))
    images, targets = Batches(dataset.samples, dataset.classes, make_plan(dataset.samples)).draw(60, done=0)
    bright = (targets.class_ids == 0).nonzero().tolist()
    for image, index in bright:
        left, top, right, bottom = targets.boxes[image, index].round().int().tolist()
        assert images[image, top + 1 : bottom - 1, left + 1 : right - 1].min() > 160
    assert len(bright) > 15


def test_the_three_splits_share_no_picture(tmp_path):
    write_spots(tmp_path, 30)
    for number, suffix in itertools.product(range(30), (".png", ".txt")):
        shutil.copy(tmp_path / f"{number}{suffix}", tmp_path / f"copy of {number}{suffix}")
    pictures = [{sample.fingerprint for sample in split} for split in split_for_training(read_dataset(tmp_path))]
    assert all(pictures) and sum(map(len, pictures)) == 30


@pytest.mark.parametrize("size", ["tiny", "small", "large"])
def test_images_without_a_defect_train(size):
    network, nothing = swift(size, 3, 2, "random"), Targets(torch.zeros(2, 1, 4), torch.full((2, 1), -1))
    network.loss(torch.randint(0, 255, (2, 64, 96, 3), dtype=torch.uint8), nothing).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_swift_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=itertools.count().__next__))  # One step a "second".
    torch.manual_seed(0)
    dataset, network = write_spots(tmp_path, 60), swift("tiny", 1, 2, "random")
    learning, unseen = dataset.samples[:45], dataset.samples[45:]
    plan = Plan(
        make_plan(learning).preprocessing.model_copy(update={"scale": 1}),
        64,
        transposes=True,
        mosaics=False,
        widens=True,
    )
    loop.fit(network, Batches(learning, dataset.classes, plan), 150, 1, lambda _: None)
    detector = Detector(TorchEngine(network), plan.preprocessing, dataset.classes)
    assert mean_average_precision(unseen, [detector(sample.read()).detections for sample in unseen]).map50 > 0.9


@pytest.mark.parametrize(("faintest", "good", "most"), [(0.9, 0.0, 0.3), (0.1, 0.0, 0.1), (0.1, 0.02, 0.1)])
def test_the_threshold_lies_between_good_parts_and_the_faintest_defect(tmp_path, faintest, good, most):
    samples = write_spots(tmp_path, 30).samples
    found = [
        Detections.of(sample.boxes, [0.9 if number else faintest], sample.labels)
        if sample.defective
        else Detections.of([[0, 0, 9, 9]], [good], ["dark"])
        for number, sample in enumerate(samples)
    ]
    assert good < choose_threshold(samples, found) <= most


def test_an_export_that_differs_from_its_network_fails():
    network, inputs = load_network(demo_bundle()), [ring("dent").pixels[None, :, :, None].copy()]
    with torch.no_grad():
        network.heads[0][1].bias += 0.2
    with pytest.raises(BundleError, match="the export is wrong"):
        check_export(network, demo_bundle().folder / GRAPH, inputs, threads=1)


def test_train_replaces_a_bundle_only_with_a_whole_one(tmp_path):
    data, out, backbones = tmp_path / "data", shutil.copytree(demo_bundle().folder, tmp_path / "out"), tmp_path / "nets"
    write_spots(data, 30, tint=(1, 1, 0.5))
    (out / "notes.txt").write_text("mine")
    command = ["train", data, "--out", out, "--size=tiny", "--backbones", backbones]
    assert "--backbones" in flawline(*command).stderr and Bundle.open(out).version == demo_bundle().version
    assert "not a bundle" in flawline("train", data, "--out", data).stderr

    backbones.mkdir()
    save_file(timm.create_model(MOBILENET).state_dict(), backbones / f"{MOBILENET}.safetensors")
    with subprocess.Popen([FLAWLINE, *map(str, command)]) as interrupted:
        try:
            wait_until(checkpoint_path(out).exists, timeout_s=120)
        finally:
            interrupted.kill()
    assert Bundle.open(out).version == demo_bundle().version
    result = flawline(*command, "--minutes=0.1")
    assert result.returncode == 0 and "resuming at step" in result.stderr, result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "nets", "out"]
    manifest = Bundle.open(out).manifest
    assert manifest.classes == ("bright", "dark") and {GRAPH, WEIGHTS} < set(manifest.hashes)
    assert (
        manifest.references[0].defective and "map50" in manifest.accuracy and (out / "notes.txt").read_text() == "mine"
    )
    assert 0 < len(manifest.training["losses"]) <= 100
    assert b"site-packages" not in (out / GRAPH).read_bytes()
    assert len([json.loads(line) for line in flawline("inspect", out, data, "--json").stdout.splitlines()]) == 30
