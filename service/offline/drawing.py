"""Pictures with what was found in them, for people."""

import functools
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from models.detections import Floats
from models.images import Pixels, to_channels

Colour = tuple[int, int, int]
RED, GREEN, AMBER, WHITE = (213, 40, 30), (0, 140, 80), (190, 110, 0), (255, 255, 255)
LINES_TO_A_SIDE = 32
LAST_BUILT_IN = "\u017f"


class Mark(NamedTuple):
    box: Sequence[float]
    text: str
    colour: Colour


def draw(pixels: Pixels, marks: Iterable[Mark], heat: Floats | None = None) -> Pixels:
    """An RGB copy. Lines and letters grow with the picture, so that they can be read when it fills a screen."""
    picture = to_channels(pixels, 3).copy()
    if heat is not None:
        cover = 0.6 * cv2.resize(heat, picture.shape[1::-1])
        picture = np.asarray(cv2.blendLinear(picture, np.full_like(picture, RED), 1 - cover, cover))
    for box, text, colour in marks:
        left, top, right, bottom = map(round, box)
        line_px = max(1, _text_px(picture) // 10)
        # Around the box, as a line on it would hide a thin defect.
        cv2.rectangle(picture, (left - line_px, top - line_px), (right + line_px, bottom + line_px), colour, line_px)
        is_room_above = top > _text_px(picture) * 1.5
        _label(picture, text, left, top - 2 * line_px - _bar_px(picture) if is_room_above else bottom + line_px, colour)
    return picture


def with_heading(picture: Pixels, text: str, colour: Colour) -> Pixels:
    """Below the picture, whose coordinates stay as they are."""
    longer = np.concatenate([picture, np.full((_bar_px(picture), picture.shape[1], 3), colour, np.uint8)])
    cv2.putText(longer, text, (2, len(picture) + _text_px(picture)), WHITE, _font(text), _text_px(picture))
    return longer


def _label(picture: Pixels, text: str, left: int, top: int, colour: Colour) -> None:
    size_px, height = _text_px(picture), _bar_px(picture)
    width = cv2.getTextSize((0, 0), text, (0, 0), _font(text), size_px)[2] + 4
    left, top = max(0, min(left, picture.shape[1] - width)), min(top, len(picture) - height)
    cv2.rectangle(picture, (left, top, width, height), colour, cv2.FILLED)
    cv2.putText(picture, text, (left + 2, top + size_px), WHITE, _font(text), size_px)


def _font(text: str) -> cv2.FontFace:
    return _font_with(frozenset(letter for letter in text if letter > LAST_BUILT_IN))


@functools.lru_cache
def _font_with(letters: frozenset[str]) -> cv2.FontFace:
    """OpenCV's own font has no Chinese, so such text takes one of the machine's."""
    if not letters or not shutil.which("fc-match"):
        return cv2.FontFace("sans")
    wanted = f"sans:charset={' '.join(f'{ord(letter):x}' for letter in letters)}"
    return cv2.FontFace(subprocess.check_output(["fc-match", "--format=%{file}", wanted], text=True) or "sans")


def _text_px(picture: Pixels) -> int:
    return max(10, max(picture.shape[:2]) // LINES_TO_A_SIDE)


def _bar_px(picture: Pixels) -> int:
    return round(1.3 * _text_px(picture))
