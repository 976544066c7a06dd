"""What stands beside YOLO labels: the class names, and the splits of data.yaml."""

from collections.abc import Callable
from pathlib import Path

import yaml
from pydantic import BaseModel

from models.datasets.dataset import SPLITS, Split
from models.datasets.files import blaming, read_lines, tidy
from models.datasets.folder import Folder, key, written_path
from models.datasets.split_lists import listed_images
from models.errors import DatasetError


class Config(BaseModel):
    names: list[str] | dict[int, str] = []
    train: str | list[str] = []
    val: str | list[str] = []
    test: str | list[str] = []


def is_name_file(file: Path) -> bool:
    return file.name.lower() in ("classes.txt", "labels.txt") or file.suffix.lower() == ".names"


def configs(folder: Folder) -> dict[Path, Config]:
    found = {}
    for file in _nearest(folder, lambda file: file.suffix.lower() in (".yaml", ".yml")):
        with blaming(file):
            # The base loader keeps every value a string: `no` and `010` are class names here.
            content = yaml.load(file.read_bytes(), yaml.BaseLoader)
            if isinstance(content, dict) and "kpt_shape" in content:
                raise ValueError("these are keypoint labels; export boxes or polygons")
            if isinstance(content, dict) and content.keys() & Config.model_fields.keys():
                found[file] = Config.model_validate(content)
    return found


def class_names(folder: Folder, found: dict[Path, Config]) -> dict[int, str]:
    """By class number, and empty where no file has any."""
    written = {file: config.names for file, config in found.items()}
    written |= {file: read_lines(file) for file in _nearest(folder, is_name_file)}
    sources = [(file, names) for file in written if (names := _numbered(written[file]))]
    file, names = max(sources, key=lambda source: len(source[1]), default=(folder.root, {}))
    for other, theirs in sources:
        # labelImg's list grows as the work goes on, so an older copy may be shorter.
        if not theirs.items() <= names.items():
            raise DatasetError(f"{file} and {other} name the classes differently; correct or remove one of them")
    return names


def configured_splits(folder: Folder, found: dict[Path, Config]) -> list[tuple[Path, Split]]:
    listed: list[tuple[Path, Split]] = []
    for file in sorted(found.keys() & folder.files):  # One above the root describes other folders.
        for split in SPLITS:
            entries = getattr(found[file], split)
            for entry in filter(None, [entries] if isinstance(entries, str) else entries):
                listed += [(image, split) for image in _images_at(folder, file, entry, split)]
    return listed


def _nearest(folder: Folder, is_wanted: Callable[[Path], bool]) -> list[Path]:
    return list(filter(is_wanted, folder.files)) or list(filter(is_wanted, folder.above_split()))


def _numbered(names: list[str] | dict[int, str]) -> dict[int, str]:
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return {index: tidy(name) for index, name in pairs if tidy(name)}


def _images_at(folder: Folder, config: Path, entry: str, split: Split) -> list[Path]:
    """The entry is often another machine's path, so the longest end of it that exists here counts."""
    parts = [part for part in written_path(entry).parts if part != ".."]
    for start in range(len(parts)):
        wanted = [*folder.trail(config), *map(key, parts[start:])]
        if entry.lower().endswith(".txt"):
            lists = [file for file in folder.with_suffix(".txt") if [*folder.trail(file), key(file.name)] == wanted]
            images = [image for file in lists for image in listed_images(folder, file, split)]
        else:
            images = [image for image in folder.images if folder.trail(image)[: len(wanted)] == wanted]
        if images:
            return images
    folder.note(config, f"there are no images at `{split}: {entry}`")
    return []
