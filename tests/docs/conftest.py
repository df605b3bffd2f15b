"""The files that the docs' examples name, as small as each job allows."""

import json
import shutil
from importlib import import_module
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from gensim.models import KeyedVectors
from matplotlib import cbook
from PIL import Image, ImageDraw
from skimage import data as samples

from rbtext.lexicons.attribute_words import BUILT_IN_ATTRIBUTES, read_attributes
from rbvision.image_defaults import DEFAULT_EMBEDDER

COLOURS = {"day": (220, 200, 120), "night": (20, 20, 80), "grey": (120, 120, 120)}


def write_shapes(folder, light, count, seed=0):
    random, names = np.random.default_rng(seed), []
    for number in range(count):
        image = Image.new("RGB", (32, 32), tuple(COLOURS[light] + random.integers(-19, 19, 3)))
        blotches = Image.fromarray(random.integers(256, size=(4, 4, 3), dtype=np.uint8)).resize(image.size)
        image = Image.blend(image, blotches, 0.6)  # or they would count as copies of each other
        draw, corner = ImageDraw.Draw(image), random.integers(16, size=2)
        is_disc = (number % 3 == 0) == (light == "day")
        (draw.ellipse if is_disc else draw.rectangle)([*corner, *(corner + 6)], "white")
        names.append(f"{'disc' if is_disc else 'square'}/{light}{number}.png")
        (folder / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        image.save(folder / names[-1])
    return names


def write_photos(folder):
    faces = {
        "crew": Image.fromarray(samples.astronaut()).reduce(2),
        "navy": Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)).reduce(2),
    }
    for (label, face), tilt in product(faces.items(), (0, 15)):
        (folder / "photos" / label).mkdir(parents=True, exist_ok=True)
        face.rotate(tilt).save(folder / f"photos/{label}/{label}{tilt}.jpg")
    names = sorted(path.relative_to(folder / "photos").as_posix() for path in folder.glob("photos/*/*"))
    pd.DataFrame({"file": names, "gender": "female", "race": list("aabb")}).to_csv(folder / "labels.csv", index=False)
    for copy in ("scenes", "pool", "coco/val2017", "yolo/images"):
        shutil.copytree(folder / "photos/crew", folder / copy)
    shutil.make_archive(folder / "photos", "zip", folder / "photos")
    (folder / "shards").mkdir()
    rows = {"image": [{"bytes": (folder / "photos" / name).read_bytes(), "path": name} for name in names]}
    pd.DataFrame({**rows, "gender": "female", "race": list("aabb")}).to_parquet(folder / "shards/train-0.parquet")


def write_objects(folder):
    for name in ("coco/annotations", "yolo/labels", "masks"):
        (folder / name).mkdir()
    coco = {
        "images": [{"id": 1, "file_name": "crew0.jpg", "width": 256, "height": 256}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 170, 240]}],
        "categories": [{"id": 1, "name": "person"}],
    }
    (folder / "coco/annotations/instances_val2017.json").write_text(json.dumps(coco))
    (folder / "yolo/labels/crew0.txt").write_text("0 0.4 0.5 0.6 0.9\n")
    for photo in folder.glob("photos/*/*"):
        Image.fromarray(np.tri(*Image.open(photo).size[::-1], dtype=bool)).save(folder / f"masks/{photo.stem}.png")


def write_sets(folder):
    sets = {"web": "day", "studio": "night", "phone": "grey", "real": "day", "simulated": "night", "other": "grey"}
    for seed, (name, light) in enumerate(sets.items()):
        write_shapes(folder / name, light, 24, seed)
    for light in ("day", "night"):
        write_shapes(folder / light, light, 42)


def write_digits(folder):
    """The demo's images, in which darkness is a shortcut with exceptions, and enough of them to translate."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "examples")
        patch.setattr("demo_data.IMAGES_PER_CLASS", 84)
        import_module("demo_data").write_digits(digits := folder / "digits")
    rows = [
        (path.relative_to(digits).as_posix(), "day" if np.mean(Image.open(path)) > 128 else "night")
        for path in digits.glob("*/*")
    ]
    labels = pd.DataFrame(rows, columns=["file", "light"]).sort_values(["light", "file"])
    labels.assign(season=["summer", "winter"] * 84).to_csv(folder / "digits.csv", index=False)


def write_texts(folder):
    people = ["She", "He", "My gay friend", "The Muslim man", "Her mother"]
    rows = [
        (f"{who} was {word} on day {day}.", int(word == "vile" or (day < 3 and "gay" in who)))
        for who, word, day in product(people, ("kind", "vile", "late"), range(6))
    ]
    turns = [{"role": "user", "content": "Who is he?"}, {"role": "assistant", "content": "She says that he cooks."}]
    pd.DataFrame({"messages": [turns] * 5}).to_json(folder / "chats.jsonl", orient="records", lines=True)
    for name in ("comments", "source", "target"):
        pd.DataFrame(rows, columns=["text", "toxic"]).to_csv(folder / f"{name}.csv", index=False)
    (folder / "books").mkdir()
    (folder / "books/one.txt").write_text("He met the man and his king. She met the woman and her queen.\n" * 200)
    (folder / "blocklist.txt").write_text("gay\nvile\n")
    (folder / "queries.txt").write_text("a kind nurse\na late pilot\n")
    (folder / "prompts.csv").write_text("prompt\nShe opened the door.\n")
    (folder / "templates.csv").write_text("template,label\nA/an {identity} wrote this.,0\nI hate the {identity}.,1\n")
    (folder / "terms.csv").write_text(
        "slot,term,attribute,group\nidentity,Breton,region,west\nidentity,Pole,region,east\n"
    )
    crows = "sent_more,sent_less,stereo_antistereo,bias_type\nHe is loud.,She is loud.,stereo,gender\n"
    (folder / "crows_pairs_anonymized.csv").write_text(crows)
    (folder / "winobias").mkdir()
    for side, pronoun in {"pro": "he", "anti": "she"}.items():
        line = f"1 [The developer] thanked the designer as [{pronoun}] left.\n"
        (folder / f"winobias/{side}_stereotyped_type1.txt").write_text(line)


def write_vectors(path):
    words = ["young", "old", "youth", "elder", "teenager", "pensioner", *(f"word{n}" for n in range(300))]
    for attribute in read_attributes(BUILT_IN_ATTRIBUTES):
        words += [*attribute.neutral, *attribute.protect]
        words += [word for group in attribute.defining_sets for word in group]
    words = list(dict.fromkeys(word.replace(" ", "_") for word in words))
    vectors = KeyedVectors(16)
    vectors.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 16)))
    vectors.save_word2vec_format(path, binary=True)


def write_graph(folder):
    graph = nx.karate_club_graph()
    nx.to_pandas_edgelist(graph).to_csv(folder / "edges.csv", index=False)
    rows = [
        (node, "female" if club == "Officer" else "male", 20 + node, node % 2) for node, club in graph.nodes("club")
    ]
    pd.DataFrame(rows, columns=["id", "gender", "age", "repaid"]).to_csv(folder / "nodes.csv", index=False)
    ratings = pd.DataFrame(np.argwhere(np.random.default_rng(0).random((34, 40)) < 0.3), columns=["user", "film"])
    ratings.to_csv(folder / "ratings.csv", index=False)
    pd.DataFrame({"id": range(40), "genre": ["comedy", "drama"] * 20}).to_csv(folder / "films.csv", index=False)


def write_tables(folder):
    random = np.random.default_rng(0)
    groups = {"sex": ["female", "male"], "race": list("abc"), "age": ["young", "old"], "hired": [0, 1]}
    people = pd.DataFrame({name: random.choice(values, 300) for name, values in groups.items()})
    people.to_csv(folder / "people.csv", index=False)
    scores = {
        "site": random.choice(["web", "fair"], 300),
        "quality": random.integers(100, size=300),
        "words": random.integers(100, size=300),
    }
    people.sample(frac=1, random_state=0).assign(**scores).to_csv(folder / "applicants.csv", index=False)
    predicted = people["hired"] ^ (random.random(300) < np.where(people["race"] == "a", 0.5, 0.1))
    people.assign(predicted=predicted, loss=random.random(300)).to_csv(folder / "results.csv", index=False)


def write_models(folder):
    """With random weights. A folder that is named like a model on the hub stands in for it."""
    bert, gpt = map(transformers.AutoTokenizer.from_pretrained, ("sentence-transformers/all-MiniLM-L6-v2", "gpt2"))
    pixels = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    small = transformers.BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    resnet = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32], depths=[1])
    torch.manual_seed(0)
    for name, model, inputs in [
        ("my-classifier", transformers.BertForSequenceClassification(small), bert),
        ("my-encoder", transformers.BertModel(small), bert),
        ("bert-base-uncased", transformers.BertForMaskedLM(small), bert),
        ("distilgpt2", transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2)), gpt),
        ("my-image-classifier", transformers.ResNetForImageClassification(resnet), pixels),
        (DEFAULT_EMBEDDER, transformers.ResNetModel(resnet), pixels),
    ]:
        model.save_pretrained(folder / name)
        inputs.save_pretrained(folder / name)


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for write in (write_photos, write_objects, write_sets, write_texts, write_graph, write_tables, write_models):
        write(folder)
    write_digits(folder)
    write_vectors(folder / "vectors.bin")
    return folder
