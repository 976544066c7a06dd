"""The anomaly model on magnetic tiles, and its speed beside anomalib's PatchCore: one core, one image at a time"""

import itertools

import cv2
import torch
from anomalib.models import Patchcore

from benchmarks.setting import median_ms, print_table
from models.engines.choice import Wish, load_detector
from models.images import to_channels
from service.inspector import Subject, inspect
from service.offline.evaluation import evaluate
from service.recipe import View

SET = "magnetic-tile"
PEER_PX = 256
CORESET_SHARE = 0.01
TIMED_IMAGES = 75


def run(setting):
    bundle, samples = setting.bundle(SET), setting.samples(SET)
    print_table(
        [evaluate(bundle, samples).model_dump(include={"images", "image_auroc", "escape_rate", "overkill_rate"})]
    )
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    view, (detector, engine) = View.plain(bundle), load_detector(bundle, Wish(threads=1, device="cpu"))
    calls = {
        f"anomaly, {engine}, with the line's checks and rules": lambda one: inspect([Subject(one, view)], detector),
        f"PatchCore, ResNet-18, {PEER_PX} px": _patchcore(len(setting.dataset(SET).split("train"))),
    }
    frames = [sample.read() for sample in samples[:: len(samples) // TIMED_IMAGES]]
    turns = {name: map(call, itertools.cycle(frames)).__next__ for name, call in calls.items()}
    print_table([{"model": name, "median ms": ms} for name, ms in median_ms(turns).items()])


def _patchcore(train_images):
    """With random weights and a random memory bank of a coreset's size: fitting takes an hour, and changes no time."""
    peer = Patchcore(backbone="resnet18", pre_trained=False).model.eval()
    peer.memory_bank = torch.rand(int(CORESET_SHARE * train_images * (PEER_PX // 8) ** 2), 128 + 256)

    @torch.inference_mode()
    def call(pixels):
        image = torch.from_numpy(cv2.resize(to_channels(pixels, 3), (PEER_PX, PEER_PX)))
        return peer(image.permute(2, 0, 1)[None] / 255)

    return call
