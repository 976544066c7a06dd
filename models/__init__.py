"""What sees defects. Only `networks`, `training` and `export` import torch."""
