"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="A folder that `flawline train` wrote.")]
DatasetPath = Annotated[Path, Argument(metavar="DATASET", help="A folder of images and their labels.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
