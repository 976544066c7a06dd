"""Pictures that the demo's bundle can judge."""

import functools

import numpy as np

from camera.rings.drawing import draw_ring
from models.bundle import Bundle
from models.images import encode_image
from service.cli.serving import DEMO_BUNDLE


@functools.cache
def ring(*defects, seed=0):
    return draw_ring(np.random.default_rng(seed), defects)


@functools.cache
def png(*defects, seed=0):
    return encode_image(ring(*defects, seed=seed).pixels)


@functools.cache
def demo_bundle():
    return Bundle.open(DEMO_BUNDLE)
