import dataclasses
import subprocess
import sys

import numpy as np
import onnx
import pytest

from models.bundle import GRAPH, Reference
from models.detections import disagreement
from models.engines import choice
from models.engines.choice import Wish, has_nvidia_gpu, load_detector
from models.engines.engine import EngineError
from models.engines.onnxruntime import OnnxEngine
from models.engines.precision import with_half_trunk
from tests.pictures import demo_bundle, ring

WIDE_FRAME = np.hstack([ring("dent", "scratch").pixels, ring("stain").pixels])


def assert_agrees_with_pytorch(wish):
    expected = load_detector(demo_bundle(), Wish(1, "cpu", "torch")).detector(WIDE_FRAME, 0.5).detections
    detector, description = load_detector(demo_bundle(), wish)
    assert len(expected) == 3 and not disagreement(expected, detector(WIDE_FRAME).detections, 0.1, 0.8)
    return description


@pytest.mark.parametrize(("engine", "name"), [("auto", "OpenVINO (INT8)"), ("onnxruntime", "ONNX Runtime (INT8)")])
def test_cpu_engines(engine, name):
    assert assert_agrees_with_pytorch(Wish(1, "cpu", engine)) == f"{name} on the CPU"


@pytest.mark.gpu
@pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("engine", ["onnxruntime", "torch"])
def test_gpu_engines(engine):
    assert "(FP16) on GPU 0" in assert_agrees_with_pytorch(Wish(1, "cuda", engine))


def test_the_fp16_graph_keeps_its_boxes_exact():
    half = with_half_trunk(demo_bundle().folder / GRAPH)
    halved = [tensor for tensor in onnx.load_from_string(half).graph.initializer if tensor.data_type == tensor.FLOAT16]
    images = WIDE_FRAME[None, :, :, None].copy()
    exact, found = OnnxEngine(demo_bundle().folder / GRAPH, 1)(images), OnnxEngine(half, 1)(images)
    is_defect = exact.scores.max(axis=2) > 0.3
    assert len(halved) > 30 and abs(exact.scores - found.scores).max() < 0.02
    assert is_defect.any() and abs(exact.boxes - found.boxes)[is_defect].max() < 0.3


@pytest.mark.parametrize("sees_a_driver", [False, True])
def test_cuda_that_is_not_there_is_refused_and_auto_says_what_it_chose(monkeypatch, caplog, sees_a_driver):
    monkeypatch.setattr(choice, "has_nvidia_gpu", lambda: sees_a_driver)
    with pytest.raises(EngineError, match="CUDA"):
        load_detector(demo_bundle(), Wish(1, "cuda", gpu=99))
    assert load_detector(demo_bundle(), Wish(1, gpu=99)).description.endswith("on the CPU")
    assert ("not using ONNX Runtime (FP32) on GPU 99" in caplog.text) == sees_a_driver


def test_an_engine_that_misses_a_reference_defect_is_refused():
    bundle = demo_bundle()
    unseen = Reference(**bundle.manifest.references[0].model_dump() | {"image": bundle.manifest.references[-1].image})
    with pytest.raises(EngineError, match="wrong result"):
        load_detector(
            dataclasses.replace(bundle, manifest=bundle.manifest.model_copy(update={"references": [unseen]})), Wish(1)
        )


def test_no_engine_loads_its_telemetry(tmp_path):
    """Both libraries keep an id for their reports in the home folder."""
    script = """if True:
        import sys
        from tests.pictures import demo_bundle
        from models.engines.choice import Wish, load_detector
        for engine in ("openvino", "onnxruntime"):
            load_detector(demo_bundle(), Wish(1, "cpu", engine))
        assert not [name for name in sys.modules if name.startswith("openvino_telemetry")]
    """
    subprocess.run([sys.executable, "-c", script], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*"))
