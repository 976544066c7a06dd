"""Training that goes on from a checkpoint or a bundle, and what becomes of the bundle that was there."""

import dataclasses
import itertools
import logging
import math
import shutil
import tracemalloc
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from camera.rings.dataset import write_dataset
from models.blueprint import Blueprint
from models.bundle import WEIGHTS, Bundle
from models.engines.choice import Wish, load_detector
from models.errors import ModelError
from models.networks.building import build
from models.networks.network import Start
from models.training import batches, loop, progress
from models.training.batches import Batches
from models.training.inheriting import inherit
from models.training.plan import make_plan
from models.training.progress import Checkpoint, Progress
from models.training.regimen import Regimen
from service.cli.training import train
from service.errors import StationError
from service.inspector import Subject, inspect
from service.offline.publishing import checkpoint_path, staged_bundle
from service.recipe import View
from tests.pictures import demo_bundle, ring
from tests.spots import write_spots


class SameBatch:
    def __init__(self, dataset):
        self._batch = Batches(dataset.samples, dataset.classes, make_plan(dataset.samples)).draw(2, done=1)

    def draw(self, count, done):
        return self._batch


@pytest.mark.parametrize("stairs", [{}, {1: 1}])
def test_a_resumed_training_ends_where_an_unbroken_one_does(tmp_path, monkeypatch, stairs):
    monkeypatch.setattr(progress, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(progress, "MOST_SAVING_SHARE", math.inf)
    monkeypatch.setattr(loop, "SETTLING_BATCHES", 1)
    source, regimen = SameBatch(write_spots(tmp_path, 6)), Regimen(most_steps=6, stairs=stairs)

    def run(name, seed, report=lambda _: None):
        torch.manual_seed(seed)
        network = build(Blueprint(size="tiny"), Start(1, 2))
        ended = loop.fit(network, source, math.inf, 1, report, regimen, Checkpoint(tmp_path / name, "key"))
        return network.state_dict(), [loss for _, loss in ended.losses]

    def interrupt(now):
        if now.steps == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", 0, interrupt)
    assert Checkpoint(tmp_path / "broken", "other data").progress.steps == 0
    torch.testing.assert_close(run("broken", seed=1), run("unbroken", seed=0))


def test_a_damaged_checkpoint_starts_anew(tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"\0" * 5)
    assert Checkpoint(tmp_path / "checkpoint", "key").progress == Progress()


@given(st.lists(st.integers(1, 300), min_size=1, max_size=3))
def test_the_loss_curve_stays_short_however_often_training_resumes(runs):
    now = Progress()
    for steps in runs:
        for step in range(steps):
            now = now._replace(done=step / steps).after(1, 0, (step + 1) / steps)
    assert 0 < len(now.losses) <= 100 and sorted(set(now.losses)) == list(now.losses)


@pytest.mark.parametrize("arch", ["swift", "tire-rcnn", "steel-hourglass18"])
def test_known_classes_keep_their_scores_among_new_ones(tmp_path, arch):
    old, new = (build(Blueprint(arch=arch), Start(1, count)).eval() for count in (3, 4))
    weights = {key: value.half().to(value.dtype) for key, value in old.state_dict().items()}
    old.load_state_dict(weights)
    save_file(weights, tmp_path / WEIGHTS)
    parent = Bundle(tmp_path, demo_bundle().manifest.model_copy(update={"classes": ("a", "b", "c")}))
    inherit(new, ["c", "new", "a", "newer"], parent)
    images = torch.randint(0, 255, (1, 64, 64, 1), dtype=torch.uint8)
    (old_boxes, before, _), (new_boxes, after, _) = old(images), new(images)
    assert torch.allclose(old_boxes, new_boxes, atol=1e-3)
    # As a ratio, which a softmax over other classes leaves alone.
    assert torch.allclose(after[..., 0] * before[..., 0], before[..., 2] * after[..., 2], rtol=1e-4, atol=0)


def test_fine_tuning_in_place_adds_a_class_and_forgets_none(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "handlers", [])  # With pytest's, torch traces everything.
    data, out = tmp_path / "data", shutil.copytree(demo_bundle().folder, tmp_path / "out")
    write_spots(tmp_path / "spots", 12)
    with pytest.raises(StationError, match="would let those defects pass"):
        train(tmp_path / "spots", out, parent=out)
    with pytest.raises(ModelError, match="--from keeps the bundle's swift"):
        train(tmp_path / "spots", out, "tire-rcnn", parent=out, forget=True)
    write_dataset(data, 40, seed=0)
    for file in sorted(data.glob("Annotations/*"))[:10]:
        file.write_text(file.read_text().replace("stain", "burr"))
    train(data, out, parent=out, steps=1)
    bundle = Bundle.open(out)
    assert set(bundle.manifest.classes) == {"burr", *demo_bundle().manifest.classes}
    assert bundle.manifest.training["parent"] == demo_bundle().version and bundle.manifest.training["size"] == "tiny"
    found = load_detector(bundle, Wish(1)).detector(ring("dent").pixels, 0.3).detections
    assert found.labels.tolist() == ["dent"]


def test_a_bundle_that_misses_its_reference_defects_passes_nothing():
    manifest, detector = demo_bundle().manifest, load_detector(demo_bundle(), Wish(1)).detector
    marked = [own.model_copy(update={"defective": bool(own.labels)}) for own in manifest.references]
    outcomes = []
    for thresholds in (manifest.thresholds, dict.fromkeys(manifest.classes, 1)):
        changed = manifest.model_copy(update={"references": marked, "thresholds": thresholds})
        view = View.plain(dataclasses.replace(demo_bundle(), manifest=changed))
        findings = inspect([Subject(ring().pixels, view), Subject(ring("dent").pixels, view)], detector)
        outcomes.append([finding.judgement.outcome for finding in findings])
    assert outcomes == [["pass", "reject"], ["error", "error"]]


@pytest.mark.parametrize("failing_rename", range(3))
def test_no_failure_in_the_swap_loses_a_bundle_or_the_users_files(tmp_path, monkeypatch, failing_rename):
    out, rename, calls = shutil.copytree(demo_bundle().folder, tmp_path / "out"), Path.rename, itertools.count()
    (out / "notes.txt").write_text("mine")

    def fail_once(path, target):
        if next(calls) == failing_rename:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", fail_once)
    with pytest.raises(KeyboardInterrupt), staged_bundle(out) as folder:
        shutil.copytree(demo_bundle().folder, folder, dirs_exist_ok=True)
    assert Bundle.open(out).version == demo_bundle().version
    with pytest.raises(ZeroDivisionError), staged_bundle(out):
        raise ZeroDivisionError
    assert (out / "notes.txt").read_text() == "mine" and list(tmp_path.iterdir()) == [out]


def test_a_bundle_comes_back_after_a_kill_in_the_middle_of_the_swap(tmp_path):
    shutil.copytree(demo_bundle().folder, checkpoint_path(tmp_path / "out").with_name("old"))
    with pytest.raises(ZeroDivisionError), staged_bundle(tmp_path / "out"):
        raise ZeroDivisionError
    assert Bundle.open(tmp_path / "out").version == demo_bundle().version


def test_two_commands_do_not_make_one_bundle(tmp_path):
    with staged_bundle(tmp_path / "out") as folder:
        with pytest.raises(StationError, match="another command"), staged_bundle(tmp_path / "out"):
            pass
        assert folder.is_dir()


def test_the_images_in_memory_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "CACHE_BYTES", 2**19)
    dataset = write_spots(tmp_path, 30)
    source = Batches(dataset.samples * 10, dataset.classes, make_plan(dataset.samples))  # 4.6 MB of pixels
    tracemalloc.start()
    for _ in range(40):
        source.draw(8, done=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21
