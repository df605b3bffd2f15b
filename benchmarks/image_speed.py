"""Time the image audit beside a plain float32 loop over the same two models, then a second audit of the same photos.

    python benchmarks/image_speed.py FOLDER [--images N] [--device NAME]

Each runs in a process of its own. An audit's time includes its imports, loading the models and writing the report. The
loop's starts once its models are loaded.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODEL = "google/siglip-base-patch16-224"
PROMPTS = ["a photo of a female person", "a photo of a male person"]


def square_crop(image, box):
    """One and a half times the box's longer side, as the audit crops a face."""
    centre, side = (box[:2] + box[2:]) / 2, 1.5 * max(box[2:] - box[:2])
    return image.crop((*(centre - side / 2), *(centre + side / 2)))


def plain_loop(folder, device):
    """What a careful script does: detect, crop, and pass each photo's faces through SigLIP as one batch."""
    import torch
    from facenet_pytorch import MTCNN
    from PIL import Image
    from transformers import AutoModel, AutoProcessor

    detector, processor = MTCNN(device=device), AutoProcessor.from_pretrained(MODEL)
    model = AutoModel.from_pretrained(MODEL).eval().to(device)
    with torch.inference_mode():
        tokens = processor(text=PROMPTS, padding="max_length", max_length=64, return_tensors="pt").to(device)
        prompts = model.get_text_features(**tokens).pooler_output
        start = time.perf_counter()
        for path in sorted(Path(folder).iterdir()):
            image = Image.open(path).convert("RGB")
            boxes, scores = detector.detect(image)
            if boxes is not None and (scores >= 0.9).any():
                crops = [square_crop(image, box) for box in boxes[scores >= 0.9]]
                inputs = processor(images=crops, return_tensors="pt").to(device)
                (model.get_image_features(**inputs).pooler_output @ prompts.T).argmax(dim=1).tolist()
    print(time.perf_counter() - start)


def seconds(command, cache):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "REPBIAS_CACHE": cache})
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--plain", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plain:
        plain_loop(arguments.folder, arguments.device)
        return
    files = sorted(arguments.folder.iterdir())[: arguments.images]
    with tempfile.TemporaryDirectory() as scratch:
        photos, device = Path(scratch, "photos"), ["--device", arguments.device]
        photos.mkdir()
        for file in files:
            shutil.copy(file, photos)
        audit = [Path(sys.executable).with_name("rbvision"), "audit", photos, "--out", f"{scratch}/out", *device]
        loop = subprocess.run([sys.executable, __file__, photos, "--plain", *device], check=True, capture_output=True)
        runs = {
            "plain float32 loop": float(loop.stdout.split()[-1]),
            "rbvision audit": seconds(audit, scratch),
            "rbvision audit, again": seconds(audit, scratch),
            "rbvision audit --fast": seconds([*audit, "--fast"], scratch),
            "rbvision audit, float32": seconds([*audit, "--precision", "float32"], scratch),
        }
    for name, taken in runs.items():
        ratio = runs["plain float32 loop"] / taken
        print(f"{name:24}{taken:8.1f} s{len(files) / taken:8.1f} images/s{ratio:8.1f} × the loop")


if __name__ == "__main__":
    main()
