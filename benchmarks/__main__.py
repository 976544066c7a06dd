import argparse
import gc
import importlib
from pathlib import Path

from benchmarks.setting import Setting
from service.descriptors import make_room

BENCHMARKS = (
    "accuracy",
    "anomaly",
    "blind_station",
    "mosaics",
    "model_speed",
    "station_speed",
    "ways_in",
    "cameras",
    "links",
    "history",
    "changeovers",
    "screen",
    "plant",
    "soak",
    "installs",
    "papers",
    "papers_fit",
)

parser = argparse.ArgumentParser("python3 dev.py bench", description="Run these on a quiet machine.")
parser.add_argument("data", type=Path, help="holds neu-det, deeppcb and magnetic-tile; see docs/performance.md")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
parser.add_argument("--work", type=Path, default=Path("build/bench"), help="for bundles, which later runs reuse")
parser.add_argument("--minutes", type=float, default=30, help="for each training")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
arguments.work.mkdir(parents=True, exist_ok=True)
for name in arguments.names or BENCHMARKS:
    benchmark = importlib.import_module(f"benchmarks.{name}")
    # A pause of this process, to collect garbage or to make room for sockets, would count against a station.
    gc.freeze()
    make_room()
    print(f"## {benchmark.__doc__}\n", flush=True)
    benchmark.run(Setting(arguments.data.resolve(), arguments.work.resolve(), arguments.minutes))
