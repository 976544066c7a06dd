"""Pascal VOC: one XML file an image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from models.datasets.annotation import Annotation, Labels, Mark
from models.datasets.files import blaming, number
from models.datasets.folder import Folder


def read_voc(folder: Folder) -> Labels:
    return Labels([annotation for file in folder.with_suffix(".xml") if (annotation := _read_file(folder, file))])


def _read_file(folder: Folder, file: Path) -> Annotation | None:
    with blaming(file):
        root = fromstring(file.read_bytes())
        if root.tag == "annotations":
            raise ValueError("this is CVAT's own format; export the task as Pascal VOC, YOLO or COCO")
        if root.tag != "annotation":
            folder.note(file, f"not read, because it starts with <{root.tag}> and Pascal VOC with <annotation>")
            return None
        marks = [_mark(element) for element in root.iterfind(".//object")]
    image = folder.image_of(file, root.findtext("filename", ""))
    if image is None:
        folder.note_orphan(file)
        return None
    return Annotation(file, image, marks, stated_size=_stated_size(root))


def _mark(element: Element) -> Mark:
    x1, y1, x2, y2 = (_coordinate(element, tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
    mark = Mark.around(element.findtext("name", ""), (x1, x2), (y1, y2))
    # VOC numbers pixels from 1 and includes both ends. Some tools write 0 for the edge all the same.
    return mark._replace(x1=_near_edge(mark.x1), y1=_near_edge(mark.y1))


def _near_edge(pixel: float) -> float:
    return max(pixel - 1, 0) if pixel >= 0 else pixel - 1


def _coordinate(element: Element, tag: str) -> float:
    text = element.findtext(f"bndbox/{tag}", "").strip()
    if not text:
        raise ValueError(f"the object {element.findtext('name')!r} has no <{tag}> in a <bndbox>")
    return number(text)


def _stated_size(root: Element) -> tuple[float, float] | None:
    try:
        return number(root.findtext("size/width", "")), number(root.findtext("size/height", ""))
    except ValueError:
        return None  # The image itself knows.
