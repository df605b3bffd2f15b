"""rbvision compare."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_range
from rbcore.names import column_key
from rbcore.report.content import Finding
from rbcore.report.listing import reading_findings
from rbcore.report.report import Draft, Report
from rbcore.stats.intervals import ALPHA
from rbcore.wording import listed
from rbvision.checks.pictures import Thumbnails
from rbvision.checks.sets.pool import Pool, check_shared_images
from rbvision.checks.sets.signature import FEWEST, check_set_variety, check_signature
from rbvision.checks.sets.transfer import check_transfer
from rbvision.checks.unreadable import check_unreadable
from rbvision.defaults import COMPARED_IMAGES, SCENE_MODEL
from rbvision.extract.embedded import embed_images
from rbvision.extract.encoders import find_embedder
from rbvision.extract.questions import unit_rows
from rbvision.extract.scan import Runtime
from rbvision.files.class_names import ClassSource, one_spelling, read_class_names
from rbvision.files.image_set import ImageSet, ImageSource, find_images
from rbvision.measure.duplicates import duplicate_groups

_CHECKS = ("signature", "generalisation", "negative_sets")


def compare(
    sets: Sequence[ImageSource] | Mapping[str, ImageSource],
    *,
    classes: ClassSource | None = None,
    sample: int = COMPARED_IMAGES,
    thumbnails: bool = True,
    embedder: str | os.PathLike[str] = SCENE_MODEL,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    quiet: bool = False,
) -> Report:
    """Compare image sets as Torralba and Efros (2011) do: how each looks, and how far what is learnt on it carries.

    Args:
        sets: Two or more, each as in `audit`; in a mapping, with their names. Subfolders are classes.
        classes: Names to change before classes are matched, as `{"puppy": "dog"}` or a table of `from` and `to`.
        sample: The most images of one set that a classifier is given. Copies are looked for among all.
        embedder: The transformers model whose embeddings the classifiers read.

    Returns:
        A Report with the metrics `name_that_dataset_accuracy`, `drop[SET]` and `negative_set_drop[SET]` (in percent),
        `vendi_score[SET]` and `shared_images`.
    """
    require_range("sample", sample, FEWEST)
    require_range("seed", seed, 0)
    runtime, draft, found = Runtime(device, precision, workers, progress=not quiet), Draft(), _named(sets)
    renamed, table = ({}, None) if classes is None else read_class_names(classes, encoding)
    if (encoder := find_embedder(embedder)).kind == "facenet":
        raise InputError("A face recogniser would match people across the sets.", "Give a model of whole images.")
    parts = {name: embed_images(images, encoder, runtime) for name, images in found.items()}
    images, unread = (
        pd.concat([getattr(part, kind).assign(set=name) for name, part in parts.items()], ignore_index=True)
        for kind in ("images", "unreadable")
    )
    if unknown := renamed.keys() - set(map(column_key, images["label"].dropna().unique())):
        draft.findings.append(
            Finding("classes", "info", f"No set has these classes to rename: {listed(sorted(unknown))}.")
        )
    images["label"] = one_spelling(images["label"], renamed)
    vectors = unit_rows(np.concatenate([part.vectors for part in parts.values()]))
    fingerprints = np.concatenate([part.fingerprints for part in parts.values()])
    # The cosine that marks a copy was set for the default embedder; a classifier's features are alike far more often.
    embedded = np.arange(len(images) * (encoder.checkpoint.name == SCENE_MODEL))
    copies = duplicate_groups(images["key"], fingerprints, embedded, vectors[embedded])
    photos = [photo for part in parts.values() for photo in part.photos]
    pictures, random = Thumbnails(photos, images["key"], thumbnails, runtime.threads), np.random.default_rng(seed)
    usable = check_shared_images(draft, images, copies, pictures).sample(frac=1, random_state=random)
    pool = Pool(list(found), usable, vectors, pictures)

    samples, alpha = pool.equal_samples(sample), ALPHA / len(_CHECKS)
    if samples.shape[1] >= FEWEST:
        check_signature(draft, pool, samples, alpha)
        check_transfer(draft, pool, sample, alpha, random)
        check_set_variety(draft, pool, samples, random)
    else:
        smallest = min(found, key=lambda name: (usable["set"] == name).sum())
        reason = f"It takes {FEWEST} images of each set that are not copies, and {smallest} has {samples.shape[1]}."
        draft.findings.append(Finding("input", "warn", reason, action="Give more images."))
        for check in (*_CHECKS, "variety"):
            draft.skip(check, reason)
    check_unreadable(draft, unread[["set", "file", "reason"]], "unreadable")
    draft.findings += reading_findings(table) if table else []
    draft.metrics |= {f"images[{name}]": len(part.images) for name, part in parts.items()}
    sizes = listed((f"{name} ({len(part.images):,})" for name, part in parts.items()), 10)
    settings: dict[str, Any] = {"embedder": encoder.checkpoint.name, "classes": renamed, "sample": sample, "seed": seed}
    summary = f"The images of {sizes}, as {encoder.checkpoint.name} embeds them."
    return draft.finish(f"Image sets compared: {listed(found, 4)}", summary, settings, [classes], _CHECKS)


def _named(sets: Sequence[ImageSource] | Mapping[str, ImageSource]) -> dict[str, ImageSet]:
    """Folders of one name, such as train, are told apart by the folders above them."""
    if isinstance(sets, str | os.PathLike) or len(sets) < 2:
        raise InputError("There is nothing to compare one set with.", "Give two or more.")
    if isinstance(sets, Mapping):
        return {str(name): find_images(source) for name, source in sets.items()}
    found = [find_images(source) for source in sets]
    roots = [images.root.resolve() for images in found if images.root]
    for depth in range(1, 6) if len(roots) == len(found) else ():
        names = [os.fsencode("/".join(root.parts[-depth:])).decode(errors="backslashreplace") for root in roots]
        if len(set(names)) == len(found):
            return dict(zip(names, found, strict=True))
    return {f"set {number}": images for number, images in enumerate(found, 1)}
