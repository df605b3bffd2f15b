"""`rbvision.train_translator`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from torchvision.utils import save_image

from rbcore.cache import digest
from rbcore.errors import require_choice, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import atomic_path, locked_folder, refuse_overwriting, require_output, require_writable
from rbcore.names import find_column
from rbcore.report.builder import ReportBuilder
from rbcore.report.report import Report
from rbcore.runtime import Runtime, torch_threads
from rbcore.wording import counted, listed
from rbvision.image_defaults import DEFAULT_EMBEDDER
from rbvision.inference.image_encoders import find_embedder
from rbvision.io.findings import check_unused
from rbvision.io.image_set import ImageSet, SetOptions
from rbvision.io.new_image_folder import require_outside_inputs
from rbvision.io.saved_audit import metadata_files
from rbvision.translation.findings import PAIRS_SHOWN, check_training
from rbvision.translation.gan_training import PRESETS, GanTrainer, SubjectLoss, default_preset
from rbvision.translation.subgroup_probe import fit_probe
from rbvision.translation.subgroups import find_subgroups, training_sets
from rbvision.translation.translation_data import Split, load_pixels, split_images, training_data
from rbvision.translation.translator import translate
from rbvision.translation.translator_file import FILE_NAME, Header

_SAMPLE_SIDE = 192


@accepts_streams
def train_translator(
    images: Any,
    output: str | os.PathLike[str],
    *,
    metadata: Any = None,
    columns: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    label: str | None = None,
    preset: str | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    subject_weight: float = 0.0,
    subject_model: Any = DEFAULT_EMBEDDER,
    thumbnails: bool = True,
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    class_level: int | None = None,
    image_column: str | None = None,
    quiet: bool = False,
) -> Report:
    """Train a model that turns images of one subgroup into another, for `Translator` and `augment`.

    Two subgroups get a CycleGAN (Zhu et al. 2017). More, or several attributes, get one generator with multilinear
    mixing (after Georgopoulos et al. 2021).

    Args:
        images: A list of folders or `{name: images}`, with one set for each subgroup; or a single folder, shard, list
            of paths or data set, whose subgroups `columns` names.
        output: A folder for the checkpoint and the sample grids. If it holds this run's checkpoint, the run resumes.
            While another run is writing there, this one waits.
        metadata: Your own labels: a table with a `file` column, or an audit's Report or folder.
        columns: The attributes to translate. The levels of subfolders are `label` and `subfolder`.
        groups: The groups to use, if there is one column. By default all.
        label: The class column, by default `label` or the subfolders. Subgroups are sampled with one mix of classes.
        preset: `photo` changes light and colour at full resolution, and cannot change shape. `small` (32 pixels),
            `medium` (64) and `paper` (256) redraw the image at that size. By default `photo`, or `small` for images
            under 96 pixels; a run that goes on keeps its own.
        steps: The number of training steps; by default the preset's.
        learning_rate: Adam's learning rate; by default the preset's.
        subject_weight: The weight of a loss that keeps an image's embedding the same (Yucer et al. 2020); 0 for none.
        subject_model: That loss's embedder: a transformers name or folder, `facenet:vggface2`, `facenet:` and a file of
            weights, or a facenet-pytorch `InceptionResnetV1`.
        thumbnails: Whether the report holds pictures.
        device: Where models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        workers: The number of cores to use; all by default.
        seed: The seed of every random choice, a whole number from 0.
        encoding: The encoding of the tables, if it is not detected.
        sep: The separator of the cells of `metadata`, if it is not detected: a character, `tab` or `space`.
        header_row: The line of the header of `metadata`, from 1, if it is not detected; 0 if there is none.
        missing: The values of your labels that mean missing, or [] for empty cells only. By default NA and the like,
            and -1 in a label of codes from 0.
        label_cut: Makes a numeric label two classes: 1 from this number up, and 0 below it.
        class_level: The level of folders that is the class: 1 is the top, -1 the image's own folder, and 0 none. By
            default, the first that tells images apart and is not splits or packaging.
        image_column: The column or WebDataset field to read, where an item has several images. By default the photo
            is read, and not its mask or depth map.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report with the metric `arrived`: the share of held-out translations that a probe puts in the target group.
        With classes, `kept_class` is the share in which a probe still predicts the source's class.

    Example:
        >>> rbvision.train_translator(["day", "night"], "translator").metrics["arrived"]
    """
    columns = [columns] if isinstance(columns, str) else columns or []
    # With `--columns label`, the top folders are the subgroups, so the class comes from the next level, `subfolder`.
    named = [label or "", *columns, *(groups or ()), *(["subfolder"] if find_column(columns, "label") else [])]
    options = SetOptions.from_arguments(locals(), named_groups=named)
    require_choice("preset", preset or "photo", PRESETS)
    require_range("steps", steps, 1)
    require_range("learning_rate", learning_rate, 1e-12)
    require_range("subject_weight", subject_weight, 0)
    require_seed(seed)
    runtime, sets = Runtime(device, "auto", workers, quiet), training_sets(images, options, bool(columns))
    folder, probe_encoder = _require_output_folder(output, sets.values(), metadata), find_embedder(DEFAULT_EMBEDDER)
    subject_encoder = find_embedder(subject_model) if subject_weight else None
    subgroups = find_subgroups(sets, metadata, columns, groups, label, runtime)
    preset = preset or default_preset(folder, subgroups.typical_side)
    steps, learning_rate = steps or PRESETS[preset].steps, learning_rate or PRESETS[preset].learning_rate
    config = msgspec.structs.replace(PRESETS[preset], steps=steps, learning_rate=learning_rate)
    split = split_images(subgroups, config.load_size, seed)
    rows = subgroups.images.loc[split.train, ["key", "label"]].to_numpy().tolist()
    cache_key_parts = (
        subgroups.groups,
        preset,
        seed,
        subject_weight,
        subject_encoder and subject_encoder.checkpoint.version,
    )
    run, builder = digest(rows, subgroups.codes.loc[split.train].to_numpy(), *cache_key_parts), ReportBuilder()
    with locked_folder(folder), torch_threads(runtime.threads):
        trainer = GanTrainer(folder, Header(config.format, subgroups.groups, config, run), runtime, seed)
        if trainer.header.step < steps:
            subject_loss = SubjectLoss(subject_encoder, subject_weight, trainer.device) if subject_encoder else None
            data = training_data(subgroups, split.train, config.load_size)
            trainer.run(data, subject_loss, partial(_write_samples, trainer, split))
        probe = fit_probe(subgroups, split.train, config, probe_encoder, replace(runtime, quiet=True), seed)
        check_training(builder, trainer, split, probe, thumbnails)
    check_unused(builder, subgroups.images["file"][~subgroups.known], "one of these groups")
    for name, source in zip(sets, subgroups.sources, strict=True):
        source.check_inputs(builder, subgroups.label_column, name)
    title = "Translator: " + "; ".join(map(listed, subgroups.groups.values()))
    title += " (as perceived)" if subgroups.groups.keys() & subgroups.sources[0].perceived else ""
    summary = f"{counted(trainer.header.step, 'step')} on {counted(len(split.train), 'image')} with the preset {preset}"
    summary += (
        ", which changes light and colour but not shape." if config.keeps_detail else f", at {config.size} pixels."
    )
    summary += f" The translator is {folder / FILE_NAME}."
    settings = {"groups": subgroups.groups, "preset": preset, "steps": steps, "learning_rate": learning_rate}
    settings |= {"subject_weight": subject_weight, "seed": seed}
    return builder.build("rbvision translate", title, summary, settings, metadata_files(metadata), ("arrival",))


def _require_output_folder(output: str | os.PathLike[str], sets: Iterable[ImageSet], metadata: Any) -> Path:
    """Refuse a folder whose checkpoint or samples cannot be written now, and not at the first checkpoint."""
    folder = require_outside_inputs(output, sets)
    refuse_overwriting(map(Path, metadata_files(metadata)), folder)
    for path in (folder / FILE_NAME, folder / "samples", *folder.glob("samples/step-*.png")):
        require_output(path)
    require_writable(folder / "samples")
    return folder


def _write_samples(trainer: GanTrainer, split: Split, step: int) -> None:
    """Write a grid of held-out images above their translations."""
    size = trainer.header.preset.load_size
    shown = _SAMPLE_SIDE if trainer.header.preset.keeps_detail else size
    sources = load_pixels(split.subgroups, split.held_out[:PAIRS_SHOWN], shown) / 255
    fakes = [translate(trainer.gan, image, list(to), size) for image, to in zip(sources, split.targets, strict=False)]
    with atomic_path(trainer.folder / "samples" / f"step-{step:06}.png") as scratch:
        save_image([*sources, *fakes], scratch, nrow=len(sources))
