"""Record what a release promises: its public interface, and files of every stored format.

Run it in a checkout of the release, with that checkout on PYTHONPATH:

    python record_release.py ARCHIVE.tar.xz

The inputs are the tiny ones of the docs' examples. The one photo is NASA's, in the public domain.
"""

import inspect
import json
import os
import runpy
import shlex
import shutil
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import typer
from typer.testing import CliRunner

PACKAGES = ("rbgraph", "rbtable", "rbtext", "rbvision")
GRAPH = "edges.csv --nodes nodes.csv --attribute gender"
COMMANDS = [
    f"rbgraph audit {GRAPH}",
    f"rbgraph compare {GRAPH} --methods node2vec,sampled-debayes",
    f"rbgraph embed {GRAPH} --dim 8",
    f"rbgraph repair {GRAPH} fair.csv --method transport",
    "rbtable audit people.csv --label hired",
    "rbtable diff reports/rbtable-audit reports/rbtable-audit",
    "rbtable explain people.csv --label hired --attribute sex",
    "rbtable filter applicants.csv --where 'quality >= 55' --columns sex,race",
    "rbtable select people.csv applicants.csv --budget 5 --columns sex,race",
    "rbtable slices results.csv --label hired --predictions predicted",
    "rbtable weights people.csv --columns sex,race --label hired",
    "rbtext audit comments.csv --label toxic",
    "rbtext audit-encoder my-encoder --attribute gender",
    "rbtext audit-generator distilgpt2 --prompts prompts.csv --stories-per-prompt 2 --max-tokens 4",
    "rbtext audit-model my-classifier --templates templates.csv --terms terms.csv",
    "rbtext audit-vectors vectors.bin",
    "rbtext balance comments.csv weighted.csv --label toxic",
    "rbtext debias vectors.bin fair.bin --method leace --save-projection projection.safetensors",
    "rbtext fine-tune my-classifier source.csv target.csv tuned --label toxic --epochs 1",
    "rbvision audit portrait --precision float32",
    "rbvision audit-model my-image-classifier photos --masks masks --no-thumbnails",
    "rbvision compare web studio --embedder my-image-classifier",
    "rbvision mix real simulated --test other --embedder my-image-classifier",
    "rbvision repair shapes --against colour --output kept",
    "rbvision review web",
    "rbvision translate shapes --metadata shapes.csv --columns light --steps 2",
    "rbvision augment shapes more --translator reports/rbvision-translate --metadata shapes.csv",
]


def parameters(function):
    """Each one's name, kind and default. A default that is no literal is only noted as present."""
    listing = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        is_literal = isinstance(default, str | int | float | tuple | None)
        shown = "required" if default is parameter.empty else repr(default) if is_literal else "optional"
        listing.append([parameter.name, parameter.kind.name, shown])
    return listing


def public_interface():
    """Every function's parameters, and every command's arguments and flags."""
    functions, commands = {}, {}
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value = getattr(package, name)
            functions[f"{package.__name__}.{name}"] = parameters(value)
            owners = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("rb")]
            for member in {member for base in owners for member in vars(base) if not member.startswith("_")}:
                method = getattr(value, member)
                functions[f"{package.__name__}.{name}.{member}"] = parameters(method) if callable(method) else []
        app = typer.main.get_command(import_module(f"{package.__name__}.cli").app)
        for name, command in app.commands.items():
            arguments = [option for option in command.params if not option.opts[0].startswith("-")]
            commands[f"{package.__name__} {name}"] = {
                flag: {"required": option.required, "default": repr(option.default), "repeats": option.multiple}
                for option in command.params
                for flag in (
                    [f"argument {arguments.index(option)}"]
                    if option in arguments
                    else option.opts + option.secondary_opts
                )
            }
    return {"functions": functions, "commands": commands}


def write_inputs(folder):
    examples = runpy.run_path("tests/docs/conftest.py")
    for kind in ("photos", "objects", "sets", "texts", "graph", "tables", "models"):
        examples[f"write_{kind}"](folder)
    rows = [
        (name, light) for light in ("day", "night") for name in examples["write_shapes"](folder / "shapes", light, 84)
    ]
    pd.DataFrame(rows, columns=["file", "light"]).to_csv(folder / "shapes.csv", index=False)
    examples["write_vectors"](folder / "vectors.bin")
    (folder / "portrait").mkdir()
    shutil.copy(folder / "photos/crew/crew0.jpg", folder / "portrait")


def run_jobs():
    import rbtext
    import rbvision

    # A checkpoint records the sizes of its networks, so that tiny ones keep the archive small.
    presets = inspect.unwrap(rbvision.train_translator).__globals__["PRESETS"]
    presets |= {name: msgspec.structs.replace(presets[name], filters=2, blocks=1) for name in ("small", "photo")}
    presets["photo"] = msgspec.structs.replace(presets["photo"], size=16, load_size=20)
    for line in COMMANDS:
        package, *words = shlex.split(line)
        os.environ["REPBIAS_CACHE"] = os.fspath(Path("cache" if "portrait" in line else "other-cache").absolute())
        words += ["--out", f"reports/{package}-{words[0]}"]
        result = CliRunner().invoke(import_module(f"{package}.cli").app, words, catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)
    shutil.rmtree("reports/rbvision-translate/samples")
    rbvision.train_translator(["day", "night"], "photo", preset="photo", steps=20, learning_rate=0.01, quiet=True)
    shutil.rmtree("photo/samples")
    rbtext.swap_file("comments.csv", "swapped.csv", quiet=True).save("reports/rbtext-swap")
    rbtext.swap_test(lambda texts: [len(text) / 9 for text in texts], ["She ran."]).save("reports/rbtext-swap-test")


def outputs(folder):
    """What the stored projection, embedding and translator give for fixed inputs."""
    import torch

    import rbgraph
    import rbtext
    import rbvision

    embedding = rbgraph.Embedding.load(folder / "reports/rbgraph-embed")
    translator = rbvision.Translator(folder / "reports/rbvision-translate", "night")
    image, photo = torch.linspace(0, 1, 3 * 32 * 32).reshape(3, 32, 32), folder / "photo"
    return {
        **({"photo_translation": rbvision.Translator(photo, "night")(image).numpy()} if photo.exists() else {}),
        "projection": rbtext.Projection.load(folder / "projection.safetensors").apply(np.eye(16, dtype=np.float32)),
        "vectors": embedding.vectors.numpy(),
        "scores": embedding.score(torch.tensor([[0, 1, 2], [1, 33, 9]])).numpy(),
        "translation": translator(image).numpy(),
    }


def main():
    archive = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        os.chdir(folder)
        run_jobs()
        np.savez("outputs.npz", **outputs(Path()))
        Path("interface.json").write_text(json.dumps(public_interface(), indent=1, sort_keys=True))
        files = "interface.json", "outputs.npz", "projection.safetensors"
        with tarfile.open(archive, "w:xz") as stored:
            for name in (*files, "reports", "cache", "portrait", "photo"):
                stored.add(name, filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))


if __name__ == "__main__":
    main()
