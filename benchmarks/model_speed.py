"""The model alone: one core, batch 1, median ms"""

import functools

import numpy as np
import onnxruntime
import openvino

from benchmarks import yolo
from benchmarks.setting import PEER_INPUT_PX, median_ms, print_table
from models.engines.choice import Wish, load_detector


def run(setting):
    for name, side_px in PEER_INPUT_PX.items():
        bundle = setting.bundle(name)
        detector, engine = load_detector(bundle, Wish(threads=1, device="cpu"))
        _, (tile,) = bundle.manifest.preprocessing.cut(setting.samples(name)[0].read())
        ours = f"swift, {len(tile)} px, {engine}"
        calls = {ours: functools.partial(detector.engine, np.stack([tile]))}
        for network in yolo.NAMES:
            calls |= _peer_calls(setting.work, network, side_px)
        times = median_ms(calls)
        print_table([{name: key, "ms": ms, "times swift's": ms / times[ours]} for key, ms in times.items()])


def _peer_calls(work, network, side_px):
    floats, int8 = yolo.onnx_graph(work, network, side_px), yolo.int8_graph(work, network, side_px)
    image = np.random.default_rng(0).random((1, 3, side_px, side_px), np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(floats, options, ["CPUExecutionProvider"])
    calls = {"ONNX Runtime FP32": functools.partial(session.run, None, {"images": image})}
    for engine, graph, hint in [("bf16", floats, "bf16"), ("INT8", int8, "f32"), ("INT8 with bf16", int8, "bf16")]:
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": hint, "ENABLE_CPU_PINNING": False}
        request = openvino.Core().compile_model(graph, "CPU", settings).create_infer_request()
        calls[f"OpenVINO {engine}"] = functools.partial(request.infer, image)
    return {f"{network}, {side_px} px, {engine}": call for engine, call in calls.items()}
