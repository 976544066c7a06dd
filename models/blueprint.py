"""Which detector to build. A bundle keeps this, so that its weights can be loaded again."""

from typing import Self

from pydantic import BaseModel

from models.architectures import PAPERS, SWITCHES, Arch, Preset, Size, check_switches
from models.bundle import WEIGHTS, Bundle
from models.errors import ModelError

YOLO_PX = 416


class Blueprint(BaseModel, frozen=True):
    arch: Arch = "swift"
    size: Size = "small"
    preset: Preset = "lean"
    without: tuple[str, ...] = ()
    multi_scale: bool = False
    input_px: int | None = None
    """The longer side of a usual image at the network's input. Default: what its defects need."""
    crop_px: int = 256
    """Of the training crops."""

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        manifest = bundle.manifest
        if WEIGHTS not in manifest.hashes or manifest.arch not in SWITCHES:
            raise ModelError(f"{bundle.folder} is no detector that `flawline train` made, so it can't be built again")
        return cls.model_validate(manifest.training | {"arch": manifest.arch})

    @classmethod
    def chosen(cls, parent: Bundle | None, **options: object) -> Self:
        """From the options that a user gave. All others are the parent's, or else the defaults."""
        inherited = cls.of(parent) if parent else cls()
        blueprint = cls.model_validate(dict(inherited) | {name: value for name, value in options.items() if value})
        if parent and blueprint._shape != inherited._shape:
            raise ModelError(f"--from keeps the bundle's {inherited.arch}: drop --arch, --size, --preset and --without")
        blueprint._refuse_what_has_no_effect()
        if blueprint.arch == "ring-yolov3" and not blueprint.input_px:
            return blueprint.model_copy(update={"input_px": YOLO_PX})
        return blueprint

    def has(self, switch: str) -> bool:
        return switch in SWITCHES[self.arch] and switch not in self.without

    @property
    def _shape(self) -> object:
        return self.arch, self.size, self.preset, set(self.without)

    def _refuse_what_has_no_effect(self) -> None:
        check_switches(self.arch, self.without)
        if self.multi_scale and not self.arch.startswith("steel"):
            raise ModelError(f"--multi-scale is for steel-hourglass18 and steel-hourglass34, not for {self.arch}")
        if self.arch not in PAPERS and self.preset == "paper":
            raise ModelError(f"{self.arch} comes from no paper; leave out --preset")
        if self.arch != "swift" and self.size != "small":
            raise ModelError(f"--size is for swift; {self.arch} has one size")

    @property
    def anchor_scale(self) -> float:
        """Faster R-CNN's anchors of 256 px were meant for much larger inputs than a small crop."""
        return min(1, self.crop_px / 256)


SWIFT = Blueprint()
