"""Whether each paper's detector can fit 20 images of NEU-DET"""

import math
from dataclasses import replace

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from benchmarks.setting import print_table
from models.architectures import PAPERS
from models.blueprint import Blueprint
from models.cores import usable_cores
from models.detector import Detector
from models.export.torch_engine import TorchEngine
from models.metrics import mean_average_precision
from models.networks.building import build
from models.networks.network import Start, Targets
from models.training.loop import fit
from models.training.plan import make_plan
from models.training.regimen import regimen_for

IMAGES, INPUT_PX = 20, 128


class Unchanged:
    """The same images again and again, as the line will see them."""

    def __init__(self, samples, classes, preprocessing):
        self.images = torch.tensor(np.array([preprocessing.cut(sample.read())[1][0] for sample in samples]))
        boxes = [torch.tensor(sample.boxes) * preprocessing.scale for sample in samples]
        class_ids = [torch.tensor([classes.index(label) for label in sample.labels]) for sample in samples]
        self.targets = Targets(pad_sequence(boxes, True), pad_sequence(class_ids, True, -1))
        self.sides = torch.cat(boxes)[:, 2:] - torch.cat(boxes)[:, :2]

    def draw(self, count, done):
        rows = torch.randperm(len(self.images))[:count]
        return self.images[rows], Targets(*(column[rows] for column in self.targets))


def fit_few(dataset, arch):
    steps = 600 if arch == "tire-rcnn" else 120  # Both of its stages learn from scratch.
    torch.manual_seed(0)
    learning, classes = dataset.split("train"), dataset.classes
    samples, blueprint = learning[:: len(learning) // IMAGES], Blueprint(arch=arch, input_px=INPUT_PX, crop_px=INPUT_PX)
    preprocessing = make_plan(samples, blueprint=blueprint).preprocessing
    batches = Unchanged(samples, classes, preprocessing)
    network = build(blueprint, Start(preprocessing.channels, len(classes), "download", batches.images, batches.sides))
    regimen = replace(regimen_for(blueprint, INPUT_PX), most_steps=steps)
    fit(network, batches, math.inf, usable_cores(), lambda _: None, regimen)
    detector = Detector(TorchEngine(network), preprocessing, classes)
    found = [detector(sample.read()).detections for sample in samples]
    return {"arch": arch, "steps": steps, "mAP50": 100 * mean_average_precision(samples, found).map50}


def run(setting):
    print_table([fit_few(setting.dataset("neu-det"), arch) for arch in PAPERS])
