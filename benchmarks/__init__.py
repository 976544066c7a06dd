"""Reproduces the figures in docs/performance.md: python3 dev.py bench --help"""

import os
import sys
import tempfile
from pathlib import Path

import models.engines.openvino  # noqa: F401 - switches off the telemetry of ONNX Runtime and OpenVINO

# The peers send telemetry, look for updates and install packages unless they are told not to.
sys.modules["openvino_telemetry"] = None
os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false", "NNCF_CI": "1"}
os.environ["YOLO_CONFIG_DIR"] = str(Path(tempfile.gettempdir()))
