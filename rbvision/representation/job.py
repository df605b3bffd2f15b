"""`rbvision.audit`, and the list of its checks."""

import os
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from rbcore.checks import Check, CheckChoice, CheckList
from rbcore.errors import InputError, require_choice, require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource
from rbcore.names import normalize_text
from rbcore.report.report import Report
from rbtable.coverage.collection_plan import DEFAULT_LEVEL, ImpossibleRules
from rbtable.io.grouped_dataset import DEFAULT_TOLERANCE
from rbtable.io.reference import ReferenceSource
from rbvision.context.context_features import ContextFeatures
from rbvision.context.findings.geography_findings import check_geography
from rbvision.context.findings.object_findings import check_objects
from rbvision.context.findings.people_findings import check_people
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.attribute_classifier import AttributeValues
from rbvision.io.image_set import ImageSource
from rbvision.io.objects.annotation_reader import AnnotationSource
from rbvision.representation.findings import image_shares
from rbvision.representation.findings.apparent_skin import check_skin_colour
from rbvision.representation.findings.duplicate_images import check_duplicates
from rbvision.representation.findings.image_captions import check_captions
from rbvision.representation.findings.image_files import check_files
from rbvision.representation.findings.image_overview import finish_report, start_report
from rbvision.representation.findings.image_parts import check_item_parts
from rbvision.representation.findings.image_ranking import check_ranking
from rbvision.representation.findings.image_shortcuts import check_shortcuts
from rbvision.representation.findings.image_slices import check_model_slices
from rbvision.representation.findings.image_variety import check_diversity
from rbvision.representation.findings.model_accuracy import check_accuracy
from rbvision.representation.findings.verification import check_verification, show_examples
from rbvision.representation.image_audit import ImageAudit


def _with_context(check: Callable[[ContextFeatures], None]) -> Check:
    """A check that runs only with `--context`."""
    return lambda audit: check(audit.context_features) if audit.context_features else None


CHECKS: dict[str, Check] = {
    "shares": image_shares.check_item_shares,
    "coverage": image_shares.check_item_coverage,
    "columns": image_shares.check_item_columns,
    "label_associations": image_shares.check_label_associations,
    "shortcuts": check_shortcuts,
    "parts": check_item_parts,
    "ranking": check_ranking,
    "captions": check_captions,
    "slices": check_model_slices,
    "examples": show_examples,
    "verification": check_verification,
    "accuracy": check_accuracy,
    "objects": _with_context(check_objects),
    "people": _with_context(check_people),
    "places": _with_context(check_geography),
    "skin_colour": check_skin_colour,
    "embedding_diversity": check_diversity,
    "duplicates": check_duplicates,
    "files": check_files,
}
# If only these are selected, no model is looked up or loaded.
_MODEL_FREE_CHECKS = {"duplicates", "files"}


@accepts_streams
def audit(
    images: ImageSource,
    *,
    sample: int | None = None,
    metadata: TableSource | None = None,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    predictions: TableSource | None = None,
    positive: str | int | None = None,
    verified: TableSource | Sequence[TableSource] | None = None,
    describe: AttributeValues | None = None,
    describe_faces: AttributeValues | None = None,
    vocabulary: TableSource | None = None,
    captions: str | os.PathLike[str] | None = None,
    by: str | None = None,
    query: str | Sequence[str] | None = None,
    rank_by: str | None = None,
    top_k: int | None = None,
    context: bool = False,
    annotations: AnnotationSource | None = None,
    detector: str | os.PathLike[str] | None = None,
    faces: str = "all",
    min_confidence: float = 0.0,
    reference: ReferenceSource | None = None,
    threshold: int | None = None,
    level: int = DEFAULT_LEVEL,
    impossible: ImpossibleRules = (),
    tolerance: float = DEFAULT_TOLERANCE,
    radius: float | None = None,
    thumbnails: bool = True,
    model: str | os.PathLike[str] = DEFAULT_ZERO_SHOT_MODEL,
    classifiers: Mapping[str, str | os.PathLike[str]] | None = None,
    embedder: Any = None,
    fast: bool = False,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    encoding: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    label_cut: float | None = None,
    class_level: int | None = None,
    image_column: str | None = None,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
    quiet: bool = False,
) -> Report:
    """Audit images: who is in them, who is missing, how sure that is, and what to collect.

    Args:
        images: A folder, whose subfolders are classes; a zip, tar, Parquet or Arrow shard, or a folder of them; a list
            of paths or PIL images; a torchvision data set; or a Hugging Face `Dataset` or `DatasetDict`.
        sample: The number of images to audit, drawn at random. The others are listed but not read. A sample shows the
            shares and the shortcuts, but not rare gaps or duplicates.
        metadata: Your own labels, with a `file` column and perhaps a box, or CelebA's list of attributes. They override
            the model's predictions. By default, the metadata files of a Hugging Face `imagefolder`.
        columns: The columns of `metadata` to use. By default, all that are not ids or free text. Without
            `metadata`, those of the set's own shards, sidecars or metadata files.
        label: The attribute that is the class. By default, a column named `label`, or the subfolders.
        predictions: A model's output, to find the slices that it fails: a table with `file`, and `prediction` or
            `loss`. The true class is its column `label`, or else the audit's.
        positive: Of two classes in `predictions`, the one that counts as positive, if that is not detected.
        verified: The `to_verify` table of an earlier audit, filled in; or a list of such tables.
        describe: Zero-shot attributes of whole images, as `{"light": ["daytime", "night"]}`.
        describe_faces: Zero-shot attributes of faces, in the same form.
        vocabulary: More conditions to test the classes and the errors against: a table of `attribute` and `value`, and
            perhaps `prompts`. It extends the built-in one of medium, setting, weather and the like.
        captions: The column that holds the captions, or a COCO file or a table of them. By default they are looked for
            in the metadata, in sidecar files and in COCO's annotations.
        by: A column that divides the set, such as a prompt, a source or a year; or `split` or `folder`. Each part's
            shares are compared with the expected ones and with the other parts'.
        query: A text to search the images for, or a list of them. The groups' shares at the top of each ranking are
            compared with the whole set's (Geyik et al. 2019).
        rank_by: A column of your own scores, whose highest are compared in the same way.
        top_k: How many images the top has. By default 20, and also 100 and 1,000 in a set that is large enough.
        context: Whether to audit objects, scenes and regions too, after REVISE (Wang et al. 2020).
        annotations: The objects: COCO files, or folders of YOLO labels. They turn `context` on.
        detector: The transformers model that finds objects for `context` if there are no annotations, or `none`.
        faces: Count `all` faces, or only the most `central` one of each image.
        min_confidence: A probability from 0 to 1. Predictions below it are not counted, except those of age.
        reference: The expected shares, as `{attribute: {group: share}}` or a table. By default the groups are expected
            to be equal, except those of age. Ages may be any ranges that are made of whole bands.
        threshold: The faces or images that a combination of groups needs, 20 by default. If you give it, a smaller
            combination is a warning.
        level: The plan of what to collect covers combinations of up to this many attributes.
        impossible: Combinations that cannot occur and are not missed, as a list of `{attribute: group}`.
        tolerance: A share or count within this fraction of the expected one is no warning.
        radius: The cosine distance within which an item needs five neighbours. By default, set from the data.
        thumbnails: Whether the report holds pictures.
        model: The SigLIP or CLIP model for zero-shot attributes, by hub name or folder. Only the default has trained
            heads for gender and age; any other predicts those by prompts too.
        classifiers: transformers image classifiers of faces, by attribute. `gender` and `age` replace the built-in.
        embedder: The model for the measures of variety: a transformers name or folder, `facenet:vggface2`,
            `facenet:` and a file of weights, or a facenet-pytorch `InceptionResnetV1`.
        fast: Whether to embed at 160 pixels instead of 224, and to pass over faces under a twelfth of a photo's short
            side. It takes about half the time, and has its own heads and measured error.
        device: Where models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: The models' number format: `auto`, `float32`, `bfloat16` or `float16`.
        workers: The number of cores to use; all by default.
        scheduler: The address of a Dask scheduler, whose workers then run the models. It needs the `cluster` extra.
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
        checks: The names of the checks to run, by default all: `shares`, `coverage`, `columns`, `label_associations`,
            `shortcuts`, `parts`, `ranking`, `captions`, `slices`, `examples`, `verification`, `accuracy`, `objects`,
            `people`, `places`, `skin_colour`, `embedding_diversity`, `duplicates` and `files`. The last two need no
            model. The list may also hold your own functions. Each gets a context whose `images` and `faces` are
            DataFrames like images.csv and faces.csv, and returns or yields `Finding` objects. Reading either attribute
            runs the face models.
        skip: The names of the checks to leave out.
        quiet: Whether to hide the progress bars.

    Returns:
        A Report whose tables include `images`, `faces`, `shares`, `uncovered`, `collect`, `shortcuts` and `to_verify`.
        Given your labels, `accuracy` is the model's, by group, as in Gender Shades (Buolamwini and Gebru 2018).

    Example:
        >>> def crowds(context):
        ...     if crowded := (context.images["faces"] > 10).sum():
        ...         yield rbvision.Finding("crowds", "warn", f"{crowded} images show more than ten faces.")
        >>> report = rbvision.audit("photos", checks=["shares", crowds])
        >>> report.save("audit")
    """
    columns = [columns] if isinstance(columns, str) else columns
    verified = list(verified) if isinstance(verified, list | tuple) else [] if verified is None else [verified]
    query = list(dict.fromkeys(map(normalize_text, [query] if isinstance(query, str) else query or ()))) or None
    options = SimpleNamespace(**locals())
    require_choice("faces", faces, ("all", "central"))
    require_range("min_confidence", min_confidence, 0, 1)
    require_range("tolerance", tolerance, 0, 0.99)
    require_range("radius", radius, 0, 2)
    require_range("sample", sample, 1)
    require_range("top_k", top_k, 1)
    if "" in (query or ()) or (top_k and not (query or rank_by)):
        raise InputError("There is nothing to rank the images by.", "Give a text as --query, or a column as --rank-by.")
    if query:
        from rbvision.captions.caption_words import refuse_race_queries  # it imports numba

        refuse_race_queries(query)
    require_seed(seed)
    selected = CheckList(CHECKS, checks, skip)
    uses_models = any(name in selected for name in CHECKS.keys() - _MODEL_FREE_CHECKS)
    image_audit = ImageAudit(audit, options, selected, uses_models)
    start_report(image_audit)
    selected.run(image_audit)
    return finish_report(image_audit)
