"""The files of a dataset, and which image a label file means."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath, PureWindowsPath

from models.datasets.dataset import SPLITS, Split
from models.datasets.files import tidy
from models.errors import DatasetError
from models.images import SUFFIXES, is_image_file

MASK_FOLDERS = frozenset({"ground_truth", "masks", "segmentationclass", "segmentationobject"})
GOOD_FOLDERS = frozenset({"good", "ok", "normal", "pass", "良品", "合格", "正常"})
# As in `train`, COCO's `val2017` and `instances_val`, and CVAT's `obj_Validation_data`.
_SPLIT_NAME = re.compile(r"(?:obj_|instances_)?(train|val|test)(?:ing|id|idation)?[_-]?(?:\d{4}|data|set|images)?")


def split_named(name: str) -> Split | None:
    match = _SPLIT_NAME.fullmatch(name.lower())
    return next((split for split in SPLITS if match and match[1] == split), None)


def written_path(text: str) -> PurePath:
    """A path from inside a label file, with either kind of slash."""
    return PureWindowsPath(text.strip())


def key(name: str) -> str:
    # Names are matched as Windows and macOS do, where the labels were made.
    return tidy(name).casefold()


class Folder:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise DatasetError(f"{root} is not a folder; give the folder that holds the images and their labels")
        self.root = root
        self._name = key(root.resolve().name)
        self.files = sorted(_visible_files(root, frozenset()))
        self.images = [path for path in self.files if is_image_file(path) and not self.is_mask(path)]
        self.problems: list[str] = []
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in self.images:
            self._by_stem[key(image.stem)].append(image)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def trail(self, path: Path) -> list[str]:
        """The folders between the root and a file."""
        return [key(part) for part in path.parts[len(self.root.parts) : -1]]

    def split_of(self, path: Path) -> Split | None:
        return next(filter(None, map(split_named, reversed(self.trail(path)))), None)

    def is_mask(self, path: Path) -> bool:
        return not MASK_FOLDERS.isdisjoint(self.trail(path))

    def is_good(self, image: Path) -> bool:
        """Whether a folder's name says so."""
        return not GOOD_FOLDERS.isdisjoint([self._name, *self.trail(image)])

    def above_split(self) -> list[Path]:
        """Where the root is one split of a dataset: what lies beside it, such as the class names or the masks."""
        return sorted(self.root.resolve().parent.glob("[!.]*")) if split_named(self._name) else []

    def note(self, path: Path, problem: str) -> None:
        self.problems.append(f"{path}: {problem}")

    def note_orphan(self, label_file: Path) -> None:
        self.note(label_file, "left out, because its image is missing")

    def image_of(self, label_file: Path, written: str = "") -> Path | None:
        """The image of a one-image label file. Its own name counts first: a rename leaves the `written` one stale."""
        if image := self._closest(self.namesakes(label_file.stem), label_file, written_path(written)):
            return image
        image = self.image_named(written, label_file)
        if image is None or label_file.with_stem(image.stem).exists():
            return None
        self.note(label_file, f"no image has this file's name, so it is taken to describe {image}, which it names")
        return image

    def image_named(self, written: str, source: Path, split: Split | None = None) -> Path | None:
        """The image that `source` calls `written`. Its folders may be another machine's, so they only break ties."""
        hint = written_path(written)
        return self._closest(self.namesakes(hint.name), source, hint, split)

    def namesakes(self, name: str) -> list[Path]:
        """The images of that name, which may lack its extension or have another one."""
        stem, dot, suffix = key(name).rpartition(".")
        return self._by_stem.get(key(name)) or (self._by_stem.get(stem, []) if dot + suffix in SUFFIXES else [])

    def _closest(self, images: list[Path], source: Path, hint: PurePath, split: Split | None = None) -> Path | None:
        own, written = set(self.trail(source)), {key(part) for part in hint.parent.parts}

        def closeness(image: Path) -> tuple[int, ...]:
            trail = set(self.trail(image))
            return (
                len(trail & own),
                len(trail & written),
                split is not None and self.split_of(image) == split,
                key(image.name) in (key(hint.name), key(source.stem)),
                -len(trail),
                image.stem in (source.stem, hint.stem),
            )

        # Splits often number their images alike, so a label never reaches into another split's folder.
        home = self.split_of(source)
        images = [image for image in images if home is None or self.split_of(image) in (home, None)]
        images.sort(key=closeness, reverse=True)
        if len(images) > 1 and closeness(images[0]) == closeness(images[1]):
            raise DatasetError(f"{source} could mean {images[0]} or {images[1]}; rename or remove one of them")
        return images[0] if images else None


def _visible_files(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Follows links, of which splits are often made, but not in circles."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise DatasetError(f"{folder} can't be listed: {error.strerror}") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _visible_files(folder / entry.name, ancestors | {real})
        else:
            yield folder / entry.name
