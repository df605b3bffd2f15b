"""Translate day photos to night with the preset `photo`, on cameras that the training never saw.

    python benchmarks/photo_translation.py DAY_NIGHT WORK [--folds 0,1,2] [--workers N] [--grid FILE]

DAY_NIGHT holds day/, night/ and labels.csv (file, light, camera). Each fold holds out a third of the cameras, and has
its own seed. WORK keeps the translators, so that a second run only judges them.

The held-out cameras are also the classes of a task: which place is this? Half of them have a single night photo to
learn from, and the test is on real night photos.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from skimage import data as samples
from sklearn.datasets import load_sample_image
from torch import nn
from torchvision.transforms import v2

import rbvision
from rbcore.pretrained import find_checkpoint
from rbcore.runtime import Runtime
from rbcore.stats.norms import l2_normalize
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.image_encoders import Encoder
from rbvision.inference.text_vectors import prompt_vectors
from rbvision.shortcuts.vocabulary import read_vocabulary

FOLDS = [
    ["1024x737", "640x372", "640x471", "800x591"],
    ["1280x700", "640x439", "800x531", "800x593", "857x614"],
    ["1280x889", "640x469", "800x458", "800x555"],
]
SIDE = 48


def judge(day, translated, night, cameras, options):
    """SigLIP tells night from day by the audit's own prompts. DINOv2 finds each translation's nearest day photo."""
    prompts = {one.value: one.prompts for one in read_vocabulary(None) if one.attribute == "time_of_day"}
    encoder = Encoder("zero-shot", find_checkpoint(DEFAULT_ZERO_SHOT_MODEL))
    texts = prompt_vectors(encoder, [prompts["day"], prompts["night"]], Runtime())
    figures = {
        f"{name} called night": (rbvision.embed_images(images, embedder=DEFAULT_ZERO_SHOT_MODEL, **options) @ texts.T)
        .argmax(axis=1)
        .mean()
        for name, images in {"real day": day, "real night": night, "translated": translated}.items()
    }
    sources, fakes = (l2_normalize(rbvision.embed_images(images, **options)) for images in (day, translated))
    nearest = (fakes @ sources.T).argmax(axis=1)
    figures["nearest its source"] = (nearest == np.arange(len(day))).mean()
    return figures | {"nearest its camera": (cameras[nearest] == cameras).mean()}


def pixels(images):
    return torch.tensor(np.array([image.resize((SIDE, SIDE)) for image in images])).permute(0, 3, 1, 2) / 255


def classifier(images, labels, seed, weights=None, jitter=False):
    """A small CNN from scratch. Every run takes as many steps, with random crops."""
    torch.manual_seed(seed)
    layers = [(nn.Conv2d(a, b, 3, 2, 1), nn.BatchNorm2d(b), nn.ReLU()) for a, b in ((3, 16), (16, 32), (32, 64))]
    head = nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(256, int(labels.max()) + 1)
    model = nn.Sequential(*(module for layer in layers for module in layer), *head)
    crop, colours = v2.RandomCrop(SIDE, padding=3, padding_mode="edge"), v2.ColorJitter((0.2, 1.4), 0.4, 0.4, 0.1)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(300):
        rows = torch.multinomial(torch.ones(len(images)) if weights is None else weights, 32, replacement=True)
        batch = crop(images[rows])
        batch = torch.cat([colours(part) for part in batch.chunk(4)]) if jitter else batch
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), labels[rows]).backward()
        optimiser.step()
    return model.eval()


def fixes(held_out, translator, seed):
    """Each fix's accuracy on the night photos of the worst place, and of the places that lacked them."""
    rows = held_out.sample(frac=1, random_state=seed).assign(label=lambda rows: pd.factorize(rows["camera"], True)[0])
    rank, lacks_night = rows.groupby(["camera", "light"]).cumcount(), rows["label"] % 2 == 0
    size = rows.groupby(["camera", "light"])["file"].transform("size")
    is_night = rows["light"] == "night"
    is_trained = ~is_night | (rank < np.where(lacks_night, 1, size // 2))
    train, test = rows[is_trained], rows[~is_trained]
    sources = train[(train["light"] == "day") & lacks_night[is_trained]]
    images, labels = pixels(train["image"]), torch.tensor(train["label"].to_numpy())
    even = torch.tensor(1 / train.groupby(["label", "light"])["file"].transform("size").to_numpy())
    more = torch.cat([images, pixels(map(translator, sources["image"]))])
    more_labels = torch.cat([labels, torch.tensor(sources["label"].to_numpy())])
    models = {
        "no fix": classifier(images, labels, seed),
        "reweighting": classifier(images, labels, seed, even),
        "colour jitter": classifier(images, labels, seed, jitter=True),
        "translations": classifier(more, more_labels, seed),
    }
    with torch.no_grad():
        right = {
            name: model(pixels(test["image"])).argmax(dim=1).numpy() == test["label"] for name, model in models.items()
        }
    return {f"worst, {name}": cells.groupby(test["label"]).mean().min() for name, cells in right.items()} | {
        f"lacking, {name}": cells[lacks_night[~is_trained]].mean() for name, cells in right.items()
    }


def write_grid(translator, path):
    """The manual's picture: sample photos of scikit-learn and scikit-image, above their translations."""
    palace, camera, coffee = map(Image.fromarray, (load_sample_image("china.jpg"), samples.camera(), samples.coffee()))
    views = (palace, None), (palace, (60, 120, 360, 320)), (camera, (0, 40, 512, 381)), (coffee, None)
    grid = Image.new("RGB", (300 * len(views), 400))
    for column, (photo, box) in enumerate(views):
        for row, image in enumerate((photo, translator(photo))):
            grid.paste(image.resize((300, 200), box=box), (300 * column, 200 * row))
    grid.save(path, quality=88)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--folds", default="0,1,2")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--grid", type=Path, help="Write a picture of the last fold's translations here.")
    arguments = parser.parse_args()
    table, options = pd.read_csv(arguments.folder / "labels.csv"), {"workers": arguments.workers, "quiet": True}
    table["path"] = [arguments.folder / name for name in table["file"]]
    table["image"] = [Image.open(path).convert("RGB") for path in table["path"]]
    results = {}
    for fold in map(int, arguments.folds.split(",")):
        held_out, model = table[table["camera"].isin(FOLDS[fold])], arguments.work / f"fold-{fold}"
        sets = {light: list(rows["path"]) for light, rows in table.drop(held_out.index).groupby("light")}
        start = time.perf_counter()
        report = rbvision.train_translator(sets, model, seed=fold, **options)
        figures = {"seconds": time.perf_counter() - start, "own probe": report.metrics["arrived"]}
        day, night = (list(rows["image"]) for _, rows in held_out.groupby("light"))
        translator = rbvision.Translator(model, "night")
        cameras = held_out["camera"][held_out["light"] == "day"].to_numpy()
        figures |= {"day photos": len(day)} | judge(day, list(map(translator, day)), night, cameras, options)
        torch.set_num_threads(arguments.workers or torch.get_num_threads())
        results[fold] = (
            figures | pd.DataFrame([fixes(held_out, translator, seed) for seed in range(3)]).mean().to_dict()
        )
    if arguments.grid:
        write_grid(translator, arguments.grid)
    results = pd.DataFrame(results)
    print(results.assign(mean=results.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
