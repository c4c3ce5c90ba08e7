"""What slrq's diagnosis is timed against. Each takes a folder and a file, and is one process."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

BACKBONE = "tf_efficientnet_b0.ns_jft_in1k"
SIZE = 256


def export(_: list[Path], onnx_file: str) -> None:
    import timm
    import torch

    net = timm.create_model(BACKBONE, pretrained=True, num_classes=0).eval()
    torch.onnx.export(net, (torch.zeros(1, 3, SIZE, SIZE),), onnx_file, external_data=False)


def torch_loop(photos: list[Path], _: str) -> None:
    """A DataLoader with a worker a core, and timm."""
    import timm
    import torch
    from torchvision import datasets, transforms

    net = timm.create_model(BACKBONE, pretrained=True, num_classes=0).eval()
    steps = [
        transforms.Resize((SIZE, SIZE)),
        transforms.ToTensor(),
        transforms.Normalize(0.45, 0.22),
    ]
    data = datasets.ImageFolder(photos[0].parent.parent, transforms.Compose(steps))
    with torch.inference_mode():
        for batch, _ in torch.utils.data.DataLoader(data, 16, num_workers=os.cpu_count()):
            net(batch)


def onnxruntime_loop(photos: list[Path], onnx_file: str) -> None:
    """Open, resize, run, with onnxruntime's own threads."""
    import onnxruntime

    session = onnxruntime.InferenceSession(onnx_file)
    name = session.get_inputs()[0].name
    for photo in photos:
        pixels = np.asarray(Image.open(photo).convert("RGB").resize((SIZE, SIZE)), np.float32)
        session.run(None, {name: ((pixels / 255 - 0.45) / 0.22).transpose(2, 0, 1)[None]})


def limit(photos: list[Path], model_file: str) -> None:
    """Reduced decoding and the model's own network on every core, and nothing else."""
    import slrq
    from slrq.cores import available_cores

    backbone = slrq.load(model_file).backbone
    square = (backbone.size, backbone.size)

    def one(photo: Path) -> None:
        with Image.open(photo) as image:
            image.draft("RGB", square)
            backbone(np.asarray(image.convert("RGB").resize(square)))

    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(one, photos))


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    globals()[sys.argv[1]](sorted(Path(sys.argv[2]).glob("*/*")), sys.argv[3])
