"""Writes drawn parts as each labelling tool would. A box is (label, x1, y1, x2, y2), counted from the image's edge."""

import base64
import io
import json
import zlib
from dataclasses import dataclass
from xml.sax.saxutils import escape

import numpy as np
import yaml
from PIL import Image

SIZE = (64, 48)
BOX = ("dent", 8, 6, 32, 24)


@dataclass
class Part:
    name: str = "a"
    boxes: tuple = (BOX,)
    split: str = "train"
    size: tuple = SIZE

    @property
    def png(self):
        return picture(self.name, self.size)


def noise(seed, size=SIZE):
    return np.random.default_rng(zlib.crc32(seed.encode())).integers(0, 256, size[::-1], np.uint8)


def encode(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def picture(seed="a", size=SIZE, kind="PNG"):
    return encode(Image.fromarray(noise(seed, size)), kind)


def mask(boxes, size=SIZE, value=255, dtype=np.uint8):
    pixels = np.zeros(size[::-1], dtype)
    for _, x1, y1, x2, y2 in boxes:
        pixels[y1:y2, x1:x2] = value
    return encode(Image.fromarray(pixels))


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def boxes_of(sample):
    return sorted((label, *box) for label, box in zip(sample.labels, sample.boxes.round(2).tolist(), strict=True))


def voc_xml(boxes=(BOX,), filename="a.png", size=SIZE):
    objects = "".join(
        f"<object><name>{escape(label)}</name><difficult>{index % 2}</difficult><bndbox>\n"
        f"<xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for index, (label, x1, y1, x2, y2) in enumerate(boxes)
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n<filename>{filename}</filename>{stated}\n{objects}</annotation>\n"


def yolo_txt(boxes=(BOX,), classes=("dent",), size=SIZE, polygons=False):
    lines = []
    for label, x1, y1, x2, y2 in boxes:
        values = (x1, y1, x2, y1, x1, y2) if polygons else ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1)
        shares = " ".join(f"{value / size[index % 2]:.6f}" for index, value in enumerate(values))
        lines.append(f"{classes.index(label)} {shares}\n")
    return "".join(lines)


def labelme_json(boxes=(BOX,), filename="a.png", size=SIZE, **fields):
    shapes = [
        {"label": label, "points": [[x1, y1], [x2, y2]], "shape_type": "rectangle"} for label, x1, y1, x2, y2 in boxes
    ]
    content = {"shapes": shapes, "imagePath": filename, "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps(content | {"imageData": None} | fields, ensure_ascii=False, indent=1)


def coco_json(parts=None, classes=("dent",), folder="", **fields):
    parts = parts or [Part()]
    images = [
        {"id": index, "file_name": f"{folder}{part.name}.png", "width": part.size[0], "height": part.size[1]}
        for index, part in enumerate(parts)
    ]
    annotations = [
        {"image_id": index, "category_id": 7 + classes.index(label), "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for index, part in enumerate(parts)
        for label, x1, y1, x2, y2 in part.boxes
    ]
    categories = [{"id": 7 + index, "name": name, "supercategory": "project"} for index, name in enumerate(classes)]
    content = {"images": images, "annotations": annotations, "categories": [{"id": 0, "name": "project"}, *categories]}
    return json.dumps(content | fields, ensure_ascii=False, indent=1)


def _each(parts, pattern, content):
    return {pattern.format(**vars(part)): content(part) for part in parts}


def _images(parts, pattern):
    return _each(parts, pattern, lambda part: part.png)


def _by_split(parts):
    return {part.split: [other for other in parts if other.split == part.split] for part in parts}


def _lists(parts, pattern, line):
    return {
        pattern.format(split): "".join(line.format(part.name) + "\n" for part in members)
        for split, members in _by_split(parts).items()
    }


def _voc(part):
    return voc_xml(part.boxes, f"{part.name}.png", part.size)


def labelimg_voc(parts, classes):
    defective = [part for part in parts if part.boxes]
    return _images(parts, "{split}/{name}.png") | _each(defective, "{split}/{name}.xml", _voc)


def cvat_voc(parts, classes):
    return (
        _images(parts, "JPEGImages/{name}.png")
        | _each(parts, "Annotations/{name}.xml", _voc)
        | _each(parts, "SegmentationClass/{name}.png", lambda part: mask(part.boxes, part.size))
        | _lists(parts, "ImageSets/Main/{}.txt", "{}")
    )


def ultralytics(parts, classes):
    config = {"path": "D:\\sets\\mine", "names": dict(enumerate(classes))}
    config |= {split: f"images/{split}" for split in _by_split(parts)}
    return (
        _images(parts, "images/{split}/{name}.png")
        | _each(parts, "labels/{split}/{name}.txt", lambda part: yolo_txt(part.boxes, classes, part.size))
        | {"data.yaml": yaml.safe_dump(config, allow_unicode=True)}
    )


def roboflow_polygons(parts, classes):
    config = {"names": list(classes)} | {split: f"../{split}/images" for split in _by_split(parts)}
    return (
        _images(parts, "{split}/images/{name}.png")
        | _each(parts, "{split}/labels/{name}.txt", lambda part: yolo_txt(part.boxes, classes, part.size, True))
        | {"data.yaml": yaml.safe_dump(config), "README.roboflow.txt": "Exported."}
    )


def darknet(parts, classes):
    return (
        _images(parts, "obj/{name}.png")
        | _each(parts, "obj/{name}.txt", lambda part: yolo_txt(part.boxes, classes, part.size))
        | _lists(parts, "{}.txt", "data/obj/{}.png")
        | {"obj.names": "\n".join(classes)}
    )


def cvat_coco(parts, classes):
    files = {
        f"annotations/instances_{split}.json": coco_json(some, classes) for split, some in _by_split(parts).items()
    }
    return _images(parts, "images/{name}.png") | files


def roboflow_coco(parts, classes):
    files = {f"{split}/_annotations.coco.json": coco_json(some, classes) for split, some in _by_split(parts).items()}
    return _images(parts, "{split}/{name}.png") | files


def labelme_sibling(parts, classes):
    def content(part):
        return labelme_json(part.boxes, f"..\\pictures\\{part.name}.png", part.size)

    return _images(parts, "{split}/pictures/{name}.png") | _each(parts, "{split}/json/{name}.json", content)


def labelme_embedded(parts, classes):
    def content(part):
        return labelme_json(part.boxes, f"{part.name}.png", part.size, imageData=base64.b64encode(part.png).decode())

    return _each(parts, "{split}/{name}.json", content)


def mvtec(parts, classes):
    """Has room for one class an image."""
    files = {}
    for part in parts:
        place = part.boxes[0][0] if part.boxes else "good"
        files[f"{part.split}/{place}/{part.name}.png"] = part.png
        if part.boxes:
            files[f"ground_truth/{place}/{part.name}_mask.png"] = mask(part.boxes, part.size)
    return files


LAYOUTS = [
    labelimg_voc,
    cvat_voc,
    ultralytics,
    roboflow_polygons,
    darknet,
    cvat_coco,
    roboflow_coco,
    labelme_sibling,
    labelme_embedded,
    mvtec,
]
