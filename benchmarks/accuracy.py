"""Accuracy of the exported bundles"""

from benchmarks.setting import PEER_INPUT_PX, print_table
from service.offline.evaluation import evaluate


def run(setting):
    results = {name: evaluate(setting.bundle(name), setting.samples(name)) for name in PEER_INPUT_PX}
    columns = {"images", "map50", "map50_95", "escape_rate", "error_rate"}
    print_table([{"set": name} | result.model_dump(include=columns) for name, result in results.items()])
