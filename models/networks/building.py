"""From a blueprint to its network."""

from models.blueprint import Blueprint
from models.networks.anomaly import AnomalyNetwork
from models.networks.network import Network, Start
from models.networks.papers.bearing import bearing_rcnn
from models.networks.papers.ring import ring_yolov3
from models.networks.papers.steel import SteelDetector
from models.networks.papers.tire import tire_rcnn
from models.networks.papers.valve import valve_rcnn
from models.networks.swift import swift


def build(blueprint: Blueprint, start: Start) -> Network:
    match blueprint.arch:
        case "swift":
            return swift(blueprint.size, start.channels, start.classes, start.weights)
        case "anomaly":
            return AnomalyNetwork(start.channels)
        case "bearing-rcnn":
            return bearing_rcnn(blueprint, start)
        case "valve-rcnn":
            return valve_rcnn(blueprint, start)
        case "tire-rcnn":
            return tire_rcnn(blueprint, start)
        case "ring-yolov3":
            return ring_yolov3(blueprint, start)
        case "steel-hourglass18" | "steel-hourglass34":
            return SteelDetector(blueprint, start)
