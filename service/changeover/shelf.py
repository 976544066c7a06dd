"""The station's own copy of each bundle, so that a recipe version outlives a retraining into the same folder."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from models.bundle import MANIFEST, Bundle
from models.errors import BundleError


class Shelf:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "bundles"
        self._opened: dict[str, Bundle] = {}

    def take(self, folder: Path) -> Bundle:
        original = Bundle.open(folder)
        with contextlib.suppress(BundleError):
            return self.open(original.version)
        self._copy(original, self._place(original.version))
        return self.open(original.version)

    def open(self, version: str) -> Bundle:
        if version not in self._opened:
            self._opened[version] = Bundle.open(self._place(version))
        return self._opened[version]

    def has(self, version: str) -> bool:
        return self._place(version).is_dir()

    def _place(self, version: str) -> Path:
        """Made of nothing that a user typed."""
        return self._folder / hashlib.sha256(version.encode()).hexdigest()[:16]

    def _copy(self, bundle: Bundle, place: Path) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self._folder) as scratch:
            staged = Path(scratch, "bundle")
            for name in (MANIFEST, *bundle.manifest.hashes):
                if ".." in Path(name).parts or Path(name).is_absolute():
                    raise BundleError(f"{bundle.folder / MANIFEST} names {name}, which lies outside the bundle")
                _copy_to_disk(bundle.folder / name, staged / name)
            shutil.rmtree(place, ignore_errors=True)  # A damaged copy.
            staged.rename(place)


def _copy_to_disk(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with Path(shutil.copyfile(source, target)).open("rb") as file:
        os.fsync(file.fileno())
