"""Label files to Python values, with errors that name the file."""

import base64
import json
import math
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from pydantic import ValidationError
from yaml import YAMLError

from models.errors import DatasetError


@contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Turns what the parsers raise into an error that says where."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise DatasetError(f"{place}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except UnicodeDecodeError:
        raise DatasetError(f"{place} is not UTF-8 text; save it as UTF-8") from None
    except (json.JSONDecodeError, ParseError, YAMLError) as error:
        raise DatasetError(f"{place} is cut off or malformed: {' '.join(str(error).split())}") from None
    except (OSError, ValueError, LookupError) as error:  # The last for an encoding that nobody knows.
        raise DatasetError(f"{place}: {error}") from None


def read_lines(path: Path) -> list[str]:
    with blaming(path):
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]


def read_json(path: Path) -> Any:
    with blaming(path):
        return json.loads(path.read_bytes())


def embedded_image(labelme_file: Path) -> bytes:
    with blaming(labelme_file):
        return base64.b64decode(read_json(labelme_file)["imageData"])


def number(text: str) -> float:
    # Tools that follow the Windows locale write decimal commas, and no coordinate has a thousands separator.
    value = float(text.replace(",", "."))
    if not math.isfinite(value):
        raise ValueError(f"expected a number, got {text!r}")
    return value


def class_name(text: str) -> str:
    name = tidy(text)
    if not name:
        raise ValueError("a class has no name")
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise ValueError(f"the class name {name!r} holds a control character; remove it")
    return name


def tidy(name: str) -> str:
    # macOS spells an accented letter as two characters, and everything else as one.
    return unicodedata.normalize("NFC", name.strip())
