"""What sees defects. Only `networks`, `training` and `export` import torch."""

import os

# ONNX Runtime reports to its maker from the moment it loads, and the model hub's client when it downloads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
