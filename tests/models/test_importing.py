"""Hand-built graphs of every layout, from the file to the verdict."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from typer.testing import CliRunner

from models.bundle import Bundle
from models.engines.choice import Wish, load_detector
from models.engines.engine import EngineError
from models.errors import ModelError
from models.images import encode_image
from models.importing.probe import draw_pattern
from models.preprocessing import Fit
from service.cli.main import app
from service.inspector import Subject, inspect
from service.recipe import View
from tests.running import Running

NAMES = {"names": "{0: 'dent', 1: 'scratch'}"}
FRAME = draw_pattern(256, 128)
# In a 64 px letterbox this frame is a quarter of its size, under 16 px of padding.
CORNERS, CENTRE_AND_SIZE, IN_FRAME = [10, 20, 30, 40], [20, 30, 20, 20], [40, 16, 120, 96]
STRETCHED = [40, 40, 120, 80]


def table(count, *rows):
    filled = np.zeros((1, count, len(rows[0])), np.float32)
    filled[0, : len(rows)] = rows
    return filled


def yolo(*rows):
    return {"output0": table(84, *rows).transpose(0, 2, 1)}


def torchvision(boxes, labels, scores, names=("boxes", "labels", "scores")):
    columns = np.array(boxes, np.float32).reshape(-1, 4), np.array(labels, np.int64), np.array(scores, np.float32)
    return dict(zip(names, columns, strict=True))


def detr(found, idle):
    return {"logits": table(4, found, idle, idle, idle), "pred_boxes": table(4, np.divide(CENTRE_AND_SIZE, 64))}


def graph(outputs, metadata=(), shape=(1, 3, 64, 64), opset=17, nodes=(), inputs=(), kind=TensorProto.FLOAT):
    """Its outputs are these arrays, or for an output of None, what `nodes` compute."""
    given = {name: array for name, array in outputs.items() if array is not None}
    made = helper.make_graph(
        [*(helper.make_node("Identity", [f"{name}.value"], [name]) for name in given), *nodes],
        "detector",
        [helper.make_tensor_value_info("images", kind, shape), *inputs],
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            if name in given
            else helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name, array in outputs.items()
        ],
        [numpy_helper.from_array(array, f"{name}.value") for name, array in given.items()],
    )
    model = helper.make_model(made, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    helper.set_model_props(model, dict(metadata))
    return model


def constant(name, values, dtype=np.float32):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(values, dtype)))


def mirror(shape=(1, 3, 64, 64)):
    """A YOLO whose one box scores, for each of three classes, the mean of that colour."""
    nodes = [
        helper.make_node("GlobalAveragePool", ["images"], ["means"]),
        helper.make_node("Flatten", ["means"], ["colours"]),
        constant("to_scores", np.eye(3, 7, 4)),
        constant("box", [*CENTRE_AND_SIZE, 0, 0, 0]),
        constant("column", [-1, 7, 1], np.int64),
        helper.make_node("Gemm", ["colours", "to_scores", "box"], ["row"]),
        helper.make_node("Reshape", ["row", "column"], ["output0"]),
    ]
    return graph({"output0": None}, {"names": "['red', 'green', 'blue']", "imgsz": "[64, 64]"}, shape, nodes=nodes)


@pytest.fixture
def imported(tmp_path):
    def run(model, *options):
        if model is not None:
            onnx.save(model, tmp_path / "model.onnx")
        arguments = ["import", tmp_path / "model.onnx", "--out", tmp_path / "bundle", *options]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return Bundle.open(tmp_path / "bundle")

    return run


def judged(bundle, frame=FRAME):
    detector, _ = load_detector(bundle, Wish(threads=1))
    return inspect([Subject(frame, View.plain(bundle))], detector)[0].judgement


def defects(bundle, frame=FRAME):
    return [(defect.label, round(defect.score, 2), list(defect.box)) for defect in judged(bundle, frame).defects]


LAYOUTS = {
    "yolo": (yolo([*CENTRE_AND_SIZE, 0.6, 0.9]), "class_1", IN_FRAME),
    "yolov5": ({"output0": table(252, [*CENTRE_AND_SIZE, 0.95, 0.6, 0.947])}, "class_1", IN_FRAME),
    "end-to-end": ({"output0": table(300, [*CORNERS, 0.9, 1])}, "class_1", IN_FRAME),
    "torchvision": (torchvision([CORNERS, CORNERS], [2, 0], [0.9, 0.8]), "class_2", STRETCHED),
    "detr-softmax": (detr(np.log([1, 18, 1]), idle=[0, 0, 9]), "class_1", STRETCHED),
    "detr-sigmoid": (detr([-5, np.log(9)], idle=[-5, -6]), "class_1", STRETCHED),
}


@pytest.mark.parametrize("opset", [10, 13, 21])
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_box_in_the_frames_pixels(imported, layout, is_named, opset):
    outputs, number, box = LAYOUTS[layout]
    bundle = imported(graph(outputs, NAMES if is_named else {}, opset=opset))
    assert bundle.manifest.arch == f"imported-{layout}"
    assert defects(bundle) == [("scratch" if is_named else number, 0.9, box)]
    onnx.checker.check_model(bundle.folder / "model.onnx")


@pytest.mark.parametrize(
    ("outputs", "layout"),
    [
        ({"output0": table(252, [*CENTRE_AND_SIZE, 0.9, 1])}, "yolov5"),
        ({"output0": table(20, [*CENTRE_AND_SIZE, 0.9, 0.99])}, "yolov5"),
        ({"output0": table(300, [*CORNERS, 0.9, 0])}, "end-to-end"),
        (LAYOUTS["yolov5"][0] | {"grid": np.zeros((1, 3, 8, 8, 7), np.float32)}, "yolov5"),
        (torchvision([], [], [], names=("31", "30", "29")), "torchvision"),
    ],
)
def test_lookalikes_are_told_apart(imported, outputs, layout):
    assert imported(graph(outputs)).manifest.arch == f"imported-{layout}"


def test_a_half_precision_graph_is_imported(imported):
    outputs = {"output0": LAYOUTS["yolo"][0]["output0"].astype(np.float16)}
    assert defects(imported(graph(outputs, NAMES, kind=TensorProto.FLOAT16))) == [("scratch", 0.9, IN_FRAME)]


@pytest.mark.parametrize("channels", [1, 3])
def test_grey_and_colour_frames_fit_either_model(imported, channels):
    bundle = imported(graph(LAYOUTS["yolo"][0], NAMES, shape=(1, channels, 64, 64)))
    assert defects(bundle) == defects(bundle, FRAME[..., 0].copy()) == [("scratch", 0.9, IN_FRAME)]


def test_the_model_sees_rgb_from_0_to_1_with_grey_padding(imported):
    red = np.full((128, 256, 3), (204, 0, 0), np.uint8)
    assert defects(imported(mirror()), red) == [("red", round((204 + 114) / 2 / 255, 2), IN_FRAME)]


def test_a_graph_of_any_size_is_padded_to_its_stride_and_takes_batches(imported):
    bundle = imported(mirror(shape=("batch", 3, "height", "width")))
    assert defects(bundle, np.full((128, 256, 3), (0, 0, 204), np.uint8)) == [("blue", 0.8, [40, 80, 120, 128])]
    assert bundle.manifest.preprocessing.most_batch is None


def test_a_graph_that_only_declares_batches_gets_single_images(imported):
    bundle = imported(graph(LAYOUTS["yolo"][0], shape=("batch", 3, 64, 64)))
    assert bundle.manifest.preprocessing.most_batch == 1


@pytest.mark.parametrize("mask_shape", [("batch", "height", "width"), (1, 8, 8)])
def test_detr_gets_normalised_pixels_and_a_full_mask(imported, mask_shape):
    nodes = [
        helper.make_node("GlobalAveragePool", ["images"], ["means"]),
        helper.make_node("Cast", ["pixel_mask"], ["mask"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMin", ["mask"], ["least"]),
        constant("row", [1, 1, 3], np.int64),
        helper.make_node("Reshape", ["means", "row"], ["colours"]),
        helper.make_node("Mul", ["colours", "least"], ["logits"]),
    ]
    mask = helper.make_tensor_value_info("pixel_mask", TensorProto.INT64, mask_shape)
    outputs = {"logits": None, "pred_boxes": table(1, [0.5, 0.5, 0.5, 0.5])}
    bundle = imported(graph(outputs, shape=(1, 3, "h", "w"), nodes=nodes, inputs=[mask]), "--classes", "r,g,b")
    score = 1 / (1 + np.exp(-(0.8 - 0.485) / 0.229))
    assert defects(bundle, np.full((128, 256, 3), (204, 0, 0), np.uint8)) == [("r", round(score, 2), [64, 32, 192, 96])]


@pytest.mark.parametrize(
    ("fit", "frame", "shape", "padding"),
    [
        (Fit(resize="letterbox", width=640, height=640), (1000, 333), (640, 640), (0, 213)),
        (Fit(resize="letterbox", width=640, height=640, stride=32), (333, 1000), (640, 224), (5, 0)),
        (Fit(resize="letterbox", width=320, height=192), (5000, 2), (192, 320), (0, 95)),
        (Fit(resize="stretch", width=300, height=200), (50, 70), (200, 300), (0, 0)),
        (Fit(resize="sides", width=1333, height=800), (480, 640), (1067, 800), (0, 0)),
        (Fit(resize="sides", width=1333, height=800), (2000, 500), (333, 1333), (0, 0)),
        (Fit(resize="none", width=640, height=640), (70, 50), (50, 70), (0, 0)),
    ],
)
def test_frames_are_fitted_as_their_frameworks_do(fit, frame, shape, padding):
    layout, pixels = fit.apply(np.zeros(frame[::-1], np.uint8))
    assert (pixels.shape, layout.padding_px) == (shape, padding)


@pytest.mark.parametrize(
    ("outputs", "count"),
    [
        (yolo([20, 30, 20, 20, 0.9], [24, 30, 20, 20, 0.8]), 2),
        (yolo([20, 30, 20, 20, 0.9], [21, 30, 20, 20, 0.8]), 1),
        (yolo([20, 20, 20, 40, 0.9], [20, 28, 20, 24, 0.8]), 2),  # They differ only in the padding.
        (yolo([20, 30, -40, 40, 0.9], [20, 30, 20, 20, 0.8]), 1),  # A box turned inside out hides no other.
        ({"output0": table(300, [*CORNERS, 0.9, 0], [*CORNERS, 0.8, 0])}, 2),
    ],
)
def test_boxes_are_suppressed_as_in_their_framework(imported, outputs, count):
    assert len(defects(imported(graph(outputs)))) == count


def test_boxes_are_clipped_to_the_frame_and_dropped_in_the_padding(imported):
    bundle = imported(graph(yolo([32, 32, 80, 60, 0.9], [32, 5, 8, 8, 0.8])))
    assert defects(bundle) == [("class_0", 0.9, [0, 0, 256, 128])]


def test_a_model_that_finds_nothing_passes_and_says_what_it_lacks(imported, caplog):
    assert judged(imported(graph(torchvision([], [], []), shape=(3, "h", "w")))).outcome == "pass"
    assert all(words in caplog.text for words in ("without --samples", "--classes", "blind engine"))


def test_options_overrule_the_model(imported):
    model = graph(torchvision([CORNERS] * 2, [0, 1], [0.4, 0.3]), NAMES)
    bundle = imported(model, "--classes", "hole, stain", "--first-label", 0, "--threshold", 0.35, "--resize=letterbox")
    assert defects(bundle) == [("hole", 0.4, IN_FRAME)]


def test_a_label_that_was_not_foreseen_never_passes(imported):
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"], keepdims=0),
        helper.make_node("Floor", ["mean"], ["is_white"]),
        constant("jump", table(1, [0, 0, 0, 0, 0, 7])),
        constant("usual", table(1, [*CORNERS, 0.9, 0])),
        helper.make_node("Mul", ["is_white", "jump"], ["change"]),
        helper.make_node("Add", ["usual", "change"], ["output0"]),
    ]
    model, white = graph({"output0": None}, nodes=nodes), np.full((64, 64), 255, np.uint8)
    assert load_detector(imported(model), Wish(1)).detector(white).detections.labels.tolist() == ["other"]
    with pytest.raises(EngineError, match="not a number"):
        load_detector(imported(model, "--classes", "dent"), Wish(1)).detector(white)


def zeros(*shape):
    return np.zeros(shape, np.float32)


REFUSED = {
    "classifier": (graph({"logits": zeros(1, 1000)}), "logits (1, 1000)"),
    "masks": (graph(yolo([*CENTRE_AND_SIZE, 0.9]) | {"output1": zeros(1, 32, 16, 16)}), "output1 (1, 32, 16, 16)"),
    "mask r-cnn": (graph(torchvision([], [], []) | {"masks": zeros(0, 1, 64, 64)}), "masks (0, 1, 64, 64)"),
    "pose": (graph(yolo([*CENTRE_AND_SIZE, 0.9, 25, 31, 0.5])), "(1, 8, 84)"),
    "turned boxes": (graph(yolo([*CENTRE_AND_SIZE, 0.9, 0.3]), {"task": "obb"}), "(1, 6, 84)"),
    "shares": (graph(yolo([0.5, 0.5, 0.2, 0.2, 0.9])), "(1, 5, 84)"),
    "raw logits": (graph(yolo([*CENTRE_AND_SIZE, -4])), "(1, 5, 84)"),
    "nothing to go by": (graph({"out": zeros(1, 7, 9)}), "--layout"),
    "yolox": (graph({"out": table(84, [*CENTRE_AND_SIZE, 0.9, 0.1, 0.9])}), "--layout"),
    "more classes": (graph(yolo([*CENTRE_AND_SIZE, 0, 0, 0.9]), NAMES), "as were named: 2"),
    "higher label": (graph(torchvision([CORNERS], [3], [0.9]), NAMES), "as were named: 2"),
    "batch": (graph(LAYOUTS["yolo"][0], shape=(4, 3, 64, 64)), "(4, 3, 64, 64)"),
    "channels last": (graph(LAYOUTS["yolo"][0], shape=(1, 64, 64, 3)), "(1, 64, 64, 3)"),
    "old opset": (graph(LAYOUTS["yolo"][0], opset=9), "opset"),
    "unknown operator": (graph({"y": None}, nodes=[helper.make_node("Unheard", ["images"], ["y"])]), "does not run"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_shapes_and_keeps_the_old_bundle(imported, tmp_path, case):
    model, words = REFUSED[case]
    old = imported(mirror())
    with pytest.raises(ModelError) as refusal:
        imported(model)
    assert words in str(refusal.value)
    assert Bundle.open(old.folder).version == old.version
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bundle", "model.onnx"]


def test_layout_settles_an_unclear_model(imported):
    model = graph(detr([1, 3, 0], idle=[2, 1, 0]))
    with pytest.raises(ModelError, match="detr-softmax or detr-sigmoid"):
        imported(model)
    assert len(imported(model, "--layout", "detr-sigmoid").manifest.classes) == 3


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a checkpoint", mirror().SerializeToString()[:200]])
def test_other_files_are_refused(imported, tmp_path, content):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(ModelError, match="not a whole ONNX model"):
        imported(None)
    assert not (tmp_path / "bundle").exists()


def test_external_weights_join_the_bundle_or_are_asked_for(imported, tmp_path):
    onnx.save(graph(LAYOUTS["yolo"][0], NAMES), tmp_path / "model.onnx", save_as_external_data=True, location="w.data")
    bundle = imported(None)
    (tmp_path / "w.data").unlink()
    assert defects(bundle) == [("scratch", 0.9, IN_FRAME)]
    with pytest.raises(ModelError, match=r"w\.data"):
        imported(None)


@pytest.mark.parametrize("frame", [np.zeros_like(FRAME), np.full_like(FRAME, 255), FRAME[:8, :8]])
def test_without_samples_a_blind_frame_is_still_an_error(imported, frame):
    assert judged(imported(mirror()), frame).outcome == "error"


def steel(seed):
    random = np.random.default_rng(seed)
    return random.normal(random.uniform(100, 140), random.uniform(15, 25), (96, 128)).clip(0, 255).astype(np.uint8)


def samples(folder, frames):
    (folder / "samples").mkdir()
    for number, frame in enumerate(frames):
        (folder / "samples" / f"{number}.png").write_bytes(encode_image(frame))
    return "--samples", folder / "samples"


@pytest.mark.parametrize("count", [1, 2, 5, 10, 40])
def test_any_number_of_samples_lets_ordinary_frames_through_and_stops_blind_ones(imported, tmp_path, count):
    bundle = imported(mirror(), *samples(tmp_path, map(steel, range(count))))
    assert "error" not in {judged(bundle, steel(seed)).outcome for seed in range(100, 120)}
    assert "too dark" in judged(bundle, steel(0) // 10).reasons[0]
    assert "blank" in judged(bundle, np.full((96, 128), 120, np.uint8)).reasons[0]
    assert (bundle.manifest.appearance.product is not None) == (count >= 10)


def test_enough_samples_stop_blur_and_another_product(imported, tmp_path):
    bundle = imported(mirror(), *samples(tmp_path, map(steel, range(40))))
    assert "blurred" in judged(bundle, cv2.GaussianBlur(draw_pattern(128, 96), (0, 0), 3)).reasons[0]
    assert "not this product" in judged(bundle, np.dstack([steel(1), steel(1), steel(1) // 4])).reasons[0]


def test_the_clearest_samples_become_the_references(imported, tmp_path):
    options = samples(tmp_path, [np.full((64, 64), grey, np.uint8) for grey in (51, 204, 102, 153)])
    (tmp_path / "samples" / "broken.png").write_bytes(b"not a picture")
    references = imported(mirror(), *options).manifest.references
    assert [reference.scores for reference in references] == [[pytest.approx(s, abs=1e-3)] for s in (0.8, 0.6, 0.4)]


def test_unusable_samples_are_refused(imported, tmp_path):
    with pytest.raises(ModelError, match="no readable image"):
        imported(mirror(), *samples(tmp_path, [FRAME[:4, :4]]))


def test_the_torch_engine_is_refused_with_the_fix(imported):
    with pytest.raises(EngineError, match='engine = "auto"'):
        load_detector(imported(mirror()), Wish(1, "cpu", "torch"))


def test_import_inspect_and_evaluate_need_no_torch(tmp_path):
    onnx.save(graph(LAYOUTS["yolo"][0], NAMES), tmp_path / "model.onnx")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.png").write_bytes(encode_image(FRAME))
    shape = {"label": "scratch", "shape_type": "rectangle", "points": [IN_FRAME[:2], IN_FRAME[2:]]}
    (tmp_path / "data" / "a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": [shape]}))
    script = """
import sys
sys.modules["torch"] = None
from service.cli.main import app
for command in ("import model.onnx --out b", "inspect b data --json", "evaluate b data --json"):
    app(command.split(), standalone_mode=False)
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    verdict, evaluation = map(json.loads, run.stdout.splitlines()[1:])
    assert (verdict["verdict"], evaluation["map50_95"]) == ("reject", pytest.approx(1))


def test_a_station_serves_an_imported_bundle(imported, tmp_path):
    with Running(tmp_path, "serve", "--model", imported(graph(LAYOUTS["yolo"][0], NAMES)).folder) as station:
        station.wait_ready()
        verdict = station.upload(encode_image(FRAME)).json()
    assert (verdict["verdict"], verdict["defects"][0]["box"]) == ("reject", IN_FRAME)
