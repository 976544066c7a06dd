import json
import re
import unicodedata

import numpy as np
import pytest
from PIL import ExifTags, Image

from models.datasets.reading import read_dataset
from models.datasets.splitting import reported_split
from models.errors import DatasetError
from tests.models.datasets.writers import (
    BOX,
    LAYOUTS,
    SIZE,
    Part,
    boxes_of,
    coco_json,
    encode,
    labelme_json,
    mask,
    mvtec,
    noise,
    picture,
    roboflow_polygons,
    ultralytics,
    voc_xml,
    write,
    yolo_txt,
)

PNG, XML, TXT = picture(), voc_xml(), yolo_txt()
GREY = Image.fromarray(noise("a"))
SWAPPED = ("dent", 32, 24, 8, 6)


def table(names, **rows):
    return pytest.mark.parametrize(names, rows.values(), ids=rows)


def turned(kind, **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return encode(GREY.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, **options)


def voc(xml=XML):
    return {"a.png": PNG, "a.xml": xml}


def yolo(text=TXT):
    return {"a.png": PNG, "a.txt": text, "classes.txt": "dent"}


def coco(**fields):
    return {"a.png": PNG, "set.json": coco_json(**fields)}


def coco_object(**fields):
    return coco(annotations=[{"image_id": 0, "category_id": 7} | fields])


def shape(kind, *points):
    return {"a.png": PNG, "a.json": labelme_json(shapes=[{"label": "dent", "shape_type": kind, "points": points}])}


def masked(content, name="a_mask.png"):
    return {"test/dent/a.png": PNG, f"ground_truth/dent/{name}": content}


def each_text(change):
    return lambda files: {name: change(text) if isinstance(text, str) else text for name, text in files.items()}


def each_image(content):
    return lambda files: {name: content if old == PNG else old for name, old in files.items()}


def with_apple_files(files):
    doubles = {re.sub(r"([^/]+)$", r"._\1", name): b"\0\5\26\7\xff" for name in files}
    return files | doubles | {f"__MACOSX/{name}": old for name, old in files.items()} | {".DS_Store": b"\0"}


@pytest.mark.parametrize("layout", LAYOUTS)
@table(
    "change",
    byte_order_mark=each_text(lambda text: "\ufeff" + text),
    crlf=each_text(lambda text: text.replace("\n", "\r\n")),
    blank_lines=each_text(lambda text: text + "\n\n"),
    upper_case_extensions=lambda files: {re.sub(r"\.\w+$", lambda m: m[0].upper(), n): c for n, c in files.items()},
    apple_files=with_apple_files,
    nested_in_a_folder=lambda files: {f"我的 export/{name}": content for name, content in files.items()},
    exif_jpeg=each_image(turned("JPEG")),
    exif_tiff=each_image(turned("TIFF")),
    sixteen_bits=each_image(encode(Image.fromarray(noise("a").astype(np.uint16) << 8))),
    palette=each_image(encode(GREY.convert("P"))),
    alpha=each_image(encode(GREY.convert("RGBA"))),
)
def test_ordinary_files_read_like_clean_ones_in_every_layout(tmp_path, layout, change):
    dataset = read_dataset(write(tmp_path, change(layout([Part()], ["dent"]))))

    (sample,) = dataset.samples
    assert (sample.size, sample.split, boxes_of(sample), dataset.problems) == (SIZE, "train", [BOX], ())
    assert sample.read().shape[:2] == SIZE[::-1]


@table(
    "files",
    voc_wrong_filename=voc(voc_xml(filename="C:\\old\\other.jpg")),
    voc_filename_without_extension=voc(voc_xml(filename="a")),
    voc_size_zero=voc(voc_xml(size=(0, 0))),
    voc_size_blank=voc(voc_xml(size=("", ""))),
    voc_swapped_corners=voc(voc_xml([("dent", 31, 23, 9, 7)])),
    voc_padded_name=voc(XML.replace("dent", "\n dent ")),
    voc_utf16=voc(XML.encode("utf-16")),
    voc_label_keeps_image_extension={"a.png": PNG, "a.png.xml": XML},
    voc_stem_in_other_case={"A.png": PNG, "a.xml": XML},
    voc_decomposed_name={unicodedata.normalize("NFD", "é.png"): PNG, "é.xml": XML},
    yolo_tabs=yolo(TXT.replace(" ", "\t")),
    yolo_decimal_commas=yolo(TXT.replace(".", ",")),
    yolo_decimal_class=yolo("0.0" + TXT[1:]),
    yolo_swapped_corners=yolo(yolo_txt([SWAPPED])),
    yolo_image_called_test={"test.png": PNG, "test.txt": TXT, "classes.txt": "dent"},
    yolo_older_shorter_names=yolo() | {"obj.names": "dent\nchip"},
    coco_windows_path=coco(folder="D:\\图片\\"),
    coco_swapped_corners=coco(parts=[Part(boxes=[SWAPPED])]),
    coco_ids_as_text=coco_object(image_id="0", category_id="7", bbox=[8, 6, 24, 18]),
    coco_polygon_only=coco_object(bbox=[], segmentation=[[8, 6, 32, 6, 20, 24]]),
    coco_crowd=coco_object(bbox=[8, 6, 24, 18], iscrowd=1, segmentation={"counts": "x"}),
    labelme_swapped_corners=shape("rectangle", [32, 24], [8, 6]),
    labelme_polygon=shape("polygon", [8, 10], [20, 6], [32, 24]),
    labelme_line=shape("line", [8, 24], [32, 6]),
    labelme_mask=shape("mask", [8, 6], [31, 23]),
    mask_of_ones=masked(mask([BOX], value=1)),
    mask_of_16_bits=masked(mask([BOX], value=1, dtype=np.uint16)),
    mask_named_as_its_image=masked(mask([BOX]), "a.png"),
    mask_in_masks={"dent/a.png": PNG, "masks/dent/a.png": mask([BOX])},
    two_formats_that_agree=voc() | yolo(),
)
def test_oddities_of_one_format_change_nothing(tmp_path, files):
    dataset = read_dataset(write(tmp_path, files))

    assert [boxes_of(sample) for sample in dataset.samples] == [[BOX]]
    assert dataset.problems == ()


@table(
    "files, box",
    voc_counts_from_one=(voc(voc_xml([("dent", 0, 0, 64, 48)])), ("dent", 0, 0, 64, 48)),
    voc_zero_is_the_edge=(voc(voc_xml([("dent", -1, -1, 5, 5)])), ("dent", 0, 0, 5, 5)),
    voc_decimals=(voc(voc_xml([("dent", 8.5, 6.25, 32.5, 24.75)])), ("dent", 8.5, 6.25, 32.5, 24.75)),
    coco_decimals=(coco_object(bbox=[8.5, 6.25, 24, 18.5]), ("dent", 8.5, 6.25, 32.5, 24.75)),
    yolo_without_names=({"a.png": PNG, "a.txt": "3" + TXT[1:]}, ("3", *BOX[1:])),
    labelme_circle=(shape("circle", [20, 20], [23, 24]), ("dent", 15, 15, 25, 25)),
)
def test_coordinates_follow_each_format(tmp_path, files, box):
    dataset = read_dataset(write(tmp_path, files))

    assert (boxes_of(dataset.samples[0]), dataset.classes, dataset.problems) == ([box], box[:1], ())


def test_a_soft_edge_ends_at_half_of_white(tmp_path):
    pixels = np.full(SIZE[::-1], 20, np.uint8)
    pixels[6:24, 8:32] = 200

    assert boxes_of(read_dataset(write(tmp_path, masked(encode(Image.fromarray(pixels))))).samples[0]) == [BOX]


@table(
    "files, boxes, problem",
    wrong_size=(voc(voc_xml(size=(48, 64))), [BOX], "a.xml: says 48x64"),
    overhang=(voc(voc_xml([("dent", -9, 6, 70, 24)])), [("dent", 0, 6, 64, 24)], "a.xml: .* reaches outside"),
    outside=(voc(voc_xml([("dent", 70, 6, 80, 24)])), [], "a.xml: .* lies outside"),
    point=(shape("point", [64, 6]), [("dent", 63, 6, 64, 7)], "a.json: .* no area"),
    renamed_label=({"a.png": PNG, "b.xml": XML}, [BOX], "b.xml: .* taken to describe .*a.png"),
    voc_orphan=(voc() | {"b.xml": voc_xml([])}, [BOX], "b.xml: .* image is missing"),
    yolo_orphan=(yolo() | {"b.txt": TXT}, [BOX], "b.txt: .* image is missing"),
    labelme_orphan=(voc() | {"b.json": labelme_json(filename="b.png")}, [BOX], "b.json: .* image is missing"),
    coco_orphan=(coco(parts=[Part(), Part("b")]), [BOX], "set.json: the image b.png is missing"),
    mask_orphan=(masked(mask([BOX])) | {"ground_truth/dent/b.png": PNG}, [BOX], "b.png: .* image is missing"),
    listed_orphan=(voc() | {"train.txt": "a\nb"}, [BOX], "train.txt: 1 .* missing"),
    configured_orphan=(yolo() | {"data.yaml": "val: gone"}, [BOX], "data.yaml: .* `val: gone`"),
    broken_image=(voc() | {"b.png": b"junk"}, [BOX], "b.png: left out"),
    other_image_format=(voc() | {"b.heic": b"junk"}, [BOX], "b.heic: left out"),
    other_xml=(voc() | {"camera.xml": "<camera/>"}, [BOX], "camera.xml: not read"),
    other_json=(voc() | {"notes.json": "[]"}, [BOX], "notes.json: not read"),
    empty_mask=(masked(mask([])), [], "a_mask.png: is empty"),
    broken_mask=(masked(b"junk"), [], "a_mask.png: .* without boxes"),
    smaller_mask=(masked(mask([("dent", 4, 3, 16, 12)], (32, 24))), [BOX], "a_mask.png: says 32x24"),
)
def test_what_is_odd_is_read_and_reported(tmp_path, files, boxes, problem):
    dataset = read_dataset(write(tmp_path, files))

    assert [(sample.defective, boxes_of(sample)) for sample in dataset.samples] == [(True, boxes)]
    (reported,) = dataset.problems
    assert re.search(problem, reported)


@table(
    "files, message",
    nothing=({"notes.md": ""}, "no usable images"),
    cut_xml=(voc(XML[:60]), "a.xml is cut off or malformed: .*line"),
    xml_entity=(voc('<!DOCTYPE a [<!ENTITY b "c">]>' + XML), "a.xml: Entities"),
    xml_unknown_encoding=(voc('<?xml version="1.0" encoding="ANSI"?>' + XML), "a.xml: .*encoding"),
    no_corner=(voc(XML.replace("xmax", "right")), "a.xml: .* no <xmax>"),
    no_class=(voc(XML.replace("dent", "")), "a.xml: a class has no name"),
    control_character=(coco(classes=["dent", "chip\0"]), "set.json: .* control character"),
    nan=(voc(XML.replace(">32<", ">nan<")), "a.xml: expected a number"),
    cvat_own=(voc("<annotations/>"), "a.xml: .*CVAT"),
    two_images=(yolo() | {"a.bmp": PNG}, "a.txt could mean .*a.bmp or .*a.png"),
    formats_disagree=(voc() | yolo(""), "a.xml and .*a.txt give different labels"),
    yolo_pixels=(yolo("0 20 15 24 18"), "a.txt, line 1: .* from 0 to 1"),
    yolo_scores=(yolo(TXT + "0 .5 .5 .1 .1 .9"), "a.txt, line 2: expected a class number and"),
    yolo_unnamed_class=(yolo("1" + TXT[1:]), "a.txt, line 1: class 1 has no name"),
    yolo_negative_class=(yolo("-1" + TXT[1:]), "a.txt, line 1: .* from 0 up"),
    yolo_names_disagree=(yolo() | {"data.yaml": "names: [chip]"}, "data.yaml and .*classes.txt name the classes"),
    yolo_keypoints=(yolo() | {"data.yaml": "kpt_shape: [1, 2]"}, "data.yaml: .* keypoint"),
    not_utf8=(yolo() | {"classes.txt": "划痕".encode("gbk")}, "classes.txt is not UTF-8"),
    broken_yaml=(yolo() | {"data.yaml": "names: ["}, "data.yaml is cut off or malformed"),
    cut_json=({"a.png": PNG, "a.json": labelme_json()[:40]}, "a.json is cut off or malformed: .*line"),
    no_points=(shape("polygon"), "a.json: shapes.0.points"),
    coco_unknown_category=(coco_object(category_id=9, bbox=[1, 1, 1, 1]), "set.json: .* category_id 9"),
    coco_unknown_image=(coco_object(image_id=9, bbox=[1, 1, 1, 1]), "set.json: .* image_id 9"),
    coco_short_box=(coco_object(bbox=[1, 1]), "set.json: .* 4 numbers"),
    coco_ids_twice=(coco(images=[{"id": 0, "file_name": "a.png"}] * 2), "set.json: 2 images have the id 0"),
    unknown_labels=({"a.png": PNG, "labels.csv": "a,dent"}, "labels.csv may hold labels"),
    unknown_folders=({"dent/a.png": PNG, "fine/b.png": PNG}, "dent may name a defect"),
    beside_good=({"good/a.png": PNG, "b.png": PNG}, "b.png could be good or defective"),
    mask_of_two=(masked(mask([BOX])) | {"val/dent/a.png": PNG}, "a_mask.png could be the mask of"),
)
def test_what_is_ambiguous_is_refused_with_file_and_cause(tmp_path, files, message):
    with pytest.raises(DatasetError, match=message):
        read_dataset(write(tmp_path, files))


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="gone is not a folder"):
        read_dataset(tmp_path / "gone")


@table(
    "files, defective",
    among_labelled=(voc() | {"b.png": PNG}, [True, False]),
    alone=({"a.png": PNG, "README.txt": ""}, [False]),
    named_good=({"OK/monday/a.png": PNG}, [False]),
    sorted_into_folders=({"bad/a.png": PNG, "good/a.png": PNG}, [True, False]),
    train_without_good=({"test/dent/a.png": PNG, "test/good/a.png": PNG, "train/a.png": PNG}, [True, False, False]),
    flags_only=({"a.png": PNG, "a.json": labelme_json([], flags={"checked": True})}, [False]),
    same_name_in_other_split=(
        {"train/a.xml": XML, "val/a.png": PNG, "val/b.png": PNG, "val/b.xml": XML},
        [False, True],
    ),
)
def test_which_images_are_good_parts(tmp_path, files, defective):
    assert [sample.defective for sample in read_dataset(write(tmp_path, files)).samples] == defective


@table(
    "layout, inner",
    images=(ultralytics, "images"),
    split_of_images=(ultralytics, "images/train"),
    images_of_split=(roboflow_polygons, "train/images"),
    one_defect=(mvtec, "train/dent"),
)
def test_the_images_of_a_labelled_set_are_not_taken_for_good_parts(tmp_path, layout, inner):
    with pytest.raises(DatasetError, match="part of a larger dataset"):
        read_dataset(write(tmp_path, layout([Part()], ["dent"])) / inner)


@pytest.mark.parametrize("layout", [LAYOUTS[0], roboflow_polygons, mvtec])
def test_one_split_reads_by_itself(tmp_path, layout):
    write(tmp_path, layout([Part("a"), Part("b", split="val"), Part("c", (), "val")], ["dent"]))

    dataset = read_dataset(tmp_path / "val")

    assert {sample.path.stem: boxes_of(sample) for sample in reported_split(dataset)} == {"b": [BOX], "c": []}
    assert dataset.problems == ()


TWO = {f"{name}/{name}.{suffix}": content for name in "ab" for suffix, content in (("png", PNG), ("txt", TXT))}


@table(
    "files, splits",
    none=({}, [None, None]),
    trainval=({"ImageSets/Main/trainval.txt": "a\nb", "ImageSets/Main/val.txt": "b"}, ["train", "val"]),
    other_voc_lists=({"ImageSets/Main/dent_val.txt": "a 1", "ImageSets/Layout/val.txt": "b"}, [None, None]),
    windows_list=({"train.txt": "C:\\set\\a\\a.png", "valid.txt": ".\\b\\b.png"}, ["train", "val"]),
    configured_folders=({"data.yaml": "train: [/home/me/a]\nval: C:\\set\\b\ntest:"}, ["train", "val"]),
    configured_list=({"data.yaml": "test: monday.txt", "monday.txt": "./b/b.png"}, [None, "test"]),
    val_is_train=({"data.yaml": "train: [a, b]\nval: [a, b]"}, ["train", "train"]),
)
def test_splits_that_files_assign(tmp_path, files, splits):
    assert [sample.split for sample in read_dataset(write(tmp_path, TWO | files)).samples] == splits


def test_coco_splits_may_number_their_images_alike(tmp_path):
    files = {"train2017/a.png": PNG, "annotations/instances_train2017.json": coco_json()}
    files |= {"val2017/a.png": PNG, "annotations/instances_val2017.json": coco_json([Part(boxes=())])}

    samples = read_dataset(write(tmp_path, files)).samples

    assert [(sample.split, boxes_of(sample)) for sample in samples] == [("train", [BOX]), ("val", [])]


@table(
    "test_files",
    no_label_files={},
    image_list_only={"image_info_test.json": json.dumps({"images": [{"id": 1, "file_name": "b.png"}]})},
)
def test_a_test_split_without_labels_is_passed_over(tmp_path, test_files):
    dataset = read_dataset(write(tmp_path, {"val/a.png": PNG, "val/a.xml": XML, "test/b.png": PNG} | test_files))

    assert [sample.split for sample in reported_split(dataset)] == ["val"]
    assert "the test split has no labels at all" in dataset.problems[-1]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path / "store", voc())
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train").symlink_to(tmp_path / "store")
    (tmp_path / "store/back").symlink_to(tmp_path / "set")

    assert [sample.split for sample in read_dataset(tmp_path / "set").samples] == ["train"]
