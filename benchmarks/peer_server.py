"""Ultralytics behind FastAPI, as plants run it: python -m benchmarks.peer_server GRAPH SIDE WORKERS"""

import os
import sys

import cv2
import numpy as np
import uvicorn
from fastapi import FastAPI, Request

from service.bench.load import free_port


def create_app():
    from ultralytics import YOLO

    graph, side_px = sys.argv[1], int(sys.argv[2])
    model, app = YOLO(graph, task="detect"), FastAPI()
    model(np.zeros((side_px, side_px, 3), np.uint8), imgsz=side_px, verbose=False, device="cpu")

    @app.post("/api/v1/inspections")
    async def inspect(request: Request):
        image = cv2.imdecode(np.frombuffer(await request.body(), np.uint8), cv2.IMREAD_COLOR)
        boxes = model(image, imgsz=side_px, verbose=False, device="cpu")[0].boxes
        return {"verdict": "reject" if len(boxes) else "pass", "defects": boxes.data.tolist()}

    return app


if __name__ == "__main__":
    port = free_port()
    print(f"http://127.0.0.1:{port}", flush=True)
    os.dup2(2, 1)
    uvicorn.run(f"{__spec__.name}:create_app", factory=True, port=port, workers=int(sys.argv[3]), log_level="error")
