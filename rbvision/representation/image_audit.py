"""The context that every check of `rbvision audit` is given."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from rbcore.checks import AuditContext, CheckList
from rbcore.errors import InputError
from rbcore.names import find_column, unique_name
from rbcore.runtime import Runtime
from rbcore.wording import changed_option_args, command_line, counted, option_args, unused_path
from rbtable.coverage.findings import CoverageOptions
from rbtable.coverage.pair_findings import impossible_args
from rbtable.io.attributes import RESULT_COLUMNS
from rbtable.io.audited_data import path_setting
from rbtable.io.reference import read_reference
from rbvision.context.context_features import ContextFeatures
from rbvision.context.geography import COUNTRY, Geography, find_geography
from rbvision.context.object_detection import find_object_source
from rbvision.follow_up_commands import follow_up_command
from rbvision.image_defaults import DEFAULT_EMBEDDER, DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.attribute_models import AttributeModels
from rbvision.inference.attribute_table import ImageSetAttributes
from rbvision.inference.gender_and_age import built_in_name
from rbvision.inference.image_encoders import EncodeImage, Encoder
from rbvision.inference.image_features import ImageFeatures, first_scan_steps
from rbvision.inference.time_estimate import LARGE_SET, announce_time
from rbvision.inference.user_labels import UserLabels, attach_labels
from rbvision.io.extra_columns import ExtraColumns
from rbvision.io.image_columns import same_partition
from rbvision.io.image_set import SetOptions, find_images
from rbvision.io.metadata_table import MetadataTable, embedded_metadata_table, read_metadata_table, read_user_metadata
from rbvision.io.sampling import image_indices, sample_indices
from rbvision.io.thumbnails import Thumbnails
from rbvision.representation.audited_items import AuditedItems, GroupingOptions, group_faces, group_images
from rbvision.representation.embedding_diversity import MIN_VECTORS
from rbvision.representation.model_outputs import ModelOutputs
from rbvision.representation.near_duplicates import duplicate_groups
from rbvision.representation.nearest_neighbours import NormalizedRows
from rbvision.shortcuts.class_shortcuts import Shortcut
from rbvision.shortcuts.conditions import Condition
from rbvision.shortcuts.image_conditions import ImageConditions
from rbvision.shortcuts.pixel_measures import PixelMeasures
from rbvision.shortcuts.vocabulary import read_vocabulary

# A set has few faces if it has fewer than this many, in less than this share of its images.
_FEW_FACES = ((30, 0.5), (200, 0.1), (math.inf, 0.01))
_CONTEXT_CHECKS = ("objects", "people", "places")
# The arguments that a suggested command does not repeat as they are.
_SPECIAL_OPTIONS = ("images", "describe", "describe_faces", "classifiers", "model", "impossible", "checks", "skip")
_REPAIR_OPTIONS = (
    *("metadata", "label", "vocabulary", "fast", "device", "precision", "workers", "seed", "encoding", "sep"),
    *("header_row", "missing", "label_cut", "class_level", "image_column"),
)


class ImageAudit(AuditContext):
    """The inputs of one audit, which are read at once, and its models' results, which are computed on first use.

    A user's check may rely on `images` and `faces`.

    Attributes:
        job: The function `audit`, whose defaults a suggested command leaves out.
        options: That function's arguments, as attributes.
        uses_models: Whether any built-in check among `checks` needs a model.
        impossible_rules: The combinations of groups that the user declared impossible.
        verified_tables: The samples that the user checked; `verified_samples` matches their rows to the faces.
        captions, scores, part_cells: The columns that are no attributes, by photo. None where there is none.
        found_columns: The attributes that checks found, and added to `images`.
        shortcuts: Those that the report warns of, whose exceptions a model is likely to fail.
    """

    def __init__(self, job: Callable[..., Any], options: SimpleNamespace, checks: CheckList, uses_models: bool) -> None:
        super().__init__()
        self.job, self.options, self.checks, self.uses_models = job, options, checks, uses_models
        self.impossible_rules = (
            [options.impossible] if isinstance(options.impossible, Mapping) else list(options.impossible)
        )
        self.coverage = CoverageOptions(options.threshold, options.level, self.impossible_rules)
        self.runtime = Runtime(
            options.device, options.precision, options.workers, options.quiet, options.scheduler, options.fast
        )
        self.reference = read_reference(options.reference, options.encoding)
        named = [options.label or "", *self.reference, *(name for rule in self.impossible_rules for name in rule)]
        self.image_set = find_images(options.images, SetOptions.from_arguments(vars(options), named_groups=named))
        self.extra_columns = extra = ExtraColumns(
            self.image_set, read_user_metadata(options.metadata, self.image_set.options)
        )
        self.captions = extra.captions(options.captions) if "captions" in checks else None
        self.scores = None if options.rank_by is None else extra.scores(options.rank_by)
        self.part_cells = None if options.by is None else extra.find(options.by)
        self.metadata = self._read_metadata()
        self.verified_tables = [read_metadata_table(table, self.image_set) for table in options.verified]
        self.vocabulary = read_vocabulary(options.vocabulary, options.encoding) if uses_models else []
        self.found_columns: list[str] = []
        self.shortcuts: list[Shortcut] = []
        self.model_outputs = None
        if options.predictions is not None:
            self.model_outputs = ModelOutputs(options.predictions, self.image_set)
        self.has_context = options.context or options.annotations is not None or options.detector is not None
        self.object_source = None
        if self.has_context and any(name in checks for name in _CONTEXT_CHECKS):
            self.object_source = find_object_source(self.image_set, options.annotations, options.detector)

    @cached_property
    def images(self) -> pd.DataFrame:
        """The rows of images.csv."""
        table = self.attributes.images_table()
        for cells in (self.part_cells, self.scores):
            if cells is not None and cells.name not in (*table, *self.attributes.faces.names):
                table[cells.name] = cells[~cells.index.duplicated()]
        return table

    @cached_property
    def faces(self) -> pd.DataFrame:
        """The rows of faces.csv."""
        return self.attributes.faces_table()

    @cached_property
    def models(self) -> AttributeModels:
        options = self.options
        models = AttributeModels(
            options.model, options.describe, options.describe_faces, options.classifiers, options.embedder, options.fast
        )
        if options.scheduler and models.face_embedder.module is not None:
            raise InputError("A loaded network cannot go to a cluster.", "Save its state_dict, and give facenet:FILE.")
        return models

    @cached_property
    def features(self) -> ImageFeatures:
        """The readable images. One scan computes all that the selected checks need of the face models."""
        steps, photos, sample = self.models.steps() if self.uses_models else [], self.image_set.photos, None
        if self.sampled_from:
            sample = sample_indices(photos, self.sampled_from, self.options.sample, self.options.seed)
        elif steps and len(photos) > LARGE_SET and not (self.runtime.quiet or self.runtime.scheduler):
            whole_image = (EncodeImage(self.models.zero_shot), PixelMeasures()) if "shortcuts" in self.checks else ()
            classes = self.image_set.classes(range(0, len(photos), len(photos) // LARGE_SET)).frame
            has_classes = bool(self.options.label) or "label" in classes
            announce_time(photos, first_scan_steps(steps), whole_image, has_classes, self.runtime)
        return ImageFeatures(self.image_set, self.runtime, steps, sample)

    @cached_property
    def sampled_from(self) -> Sequence[int]:
        """The photos that `--sample` draws from. There are none without it, or if the set is no larger."""
        size, photos = self.options.sample, self.image_set.photos
        return image_indices(photos, size) if size and size < len(photos) else ()

    @cached_property
    def thumbnails(self) -> Thumbnails:
        return self.features.thumbnails(self.options.thumbnails)

    @cached_property
    def verified_samples(self) -> list[UserLabels]:
        return [attach_labels(table, self.features) for table in self.verified_tables]

    @cached_property
    def geography(self) -> Geography:
        return find_geography(self.features, self.metadata)

    @cached_property
    def attributes(self) -> ImageSetAttributes:
        """The predicted and the known attributes of every face and image."""
        labels = attach_labels(self.metadata, self.features) if self.metadata else None
        attributes = ImageSetAttributes(self.features, self.models, labels, self.options.label, self.reference)
        if self.has_context and len(self.geography.gps_countries) and "region" not in self.geography.columns:
            attributes.images.metadata_columns[unique_name(COUNTRY, attributes.images.names)] = (
                self.geography.gps_countries
            )
        for sample in self.verified_samples:
            attributes.add_verified(sample)
        return attributes

    @cached_property
    def image_embedder(self) -> Encoder | None:
        """The embedder of whole images, if their variety is to be measured because few of them show a face.

        If it cannot be measured, the report lists that check as skipped.
        """
        if "embedding_diversity" not in self.checks or self.features.mostly_faces:
            return None
        if len(self.features.images) < MIN_VECTORS:
            self.builder.skip("image_embedding_diversity", f"It needs {counted(MIN_VECTORS, 'image')} or more.")
            return None
        if (encoder := self.models.user_embedder) and encoder.kind != "facenet":
            return encoder
        return self.models.zero_shot

    @cached_property
    def image_conditions(self) -> ImageConditions:
        return ImageConditions(self.features, self.models.zero_shot, self.vocabulary)

    def by_image(self, cells: pd.Series, first: bool = True) -> pd.Series:
        """Index cells by image instead of by photo. With `first`, there is exactly one for each image."""
        images = self.features.images_of(cells.index.to_series().reset_index(drop=True))
        cells = cells.iloc[images.index].set_axis(images.array)
        return cells[~cells.index.duplicated()].reindex(self.features.images.index) if first else cells

    def add_condition_column(self, condition: Condition) -> str:
        """Give images.csv a column that says which images meet the condition, and return its name."""
        values = pd.Series(np.where(condition.is_met, condition.value, condition.opposite))
        return self.add_image_column(condition.attribute, values)

    def add_image_column(self, attribute: str, values: pd.Series) -> str:
        """Add a found attribute to images.csv, unless a column already divides the images so, and return its name."""
        cells = values.astype("str").set_axis(self.features.images["photo_index"]).reindex(self.images.index)
        for name in self.found_columns:
            if name.rstrip("_") == attribute and same_partition(self.images[name], cells):
                return name
        self.found_columns.append(name := unique_name(attribute, [*self.images, *RESULT_COLUMNS]))
        self.images[name] = cells
        return name

    @cached_property
    def duplicate_ids(self) -> np.ndarray:
        """For each image, the id of its group of near-duplicates.

        Embeddings are compared too, if another selected check computes them anyway.
        """
        features, vectors, images = self.features, None, None
        if "shortcuts" in self.checks and self.image_embedder:
            features.prefetch(EncodeImage(self.image_embedder), PixelMeasures())  # one decoding serves both
        if self.image_embedder and self.image_embedder.checkpoint.name in (DEFAULT_EMBEDDER, DEFAULT_ZERO_SHOT_MODEL):
            vectors = NormalizedRows(features.image_vectors(self.image_embedder))
        elif self.uses_models:  # never a face recogniser's vectors, which would match a person across photos
            central = features.faces["image"][features.faces["central"]]
            vectors = NormalizedRows(features.face_vectors(self.models.zero_shot), central.index.to_numpy())
            images = central.to_numpy()
        return duplicate_groups(features.images["key"], features.fingerprints, vectors, images)

    @cached_property
    def grouping_options(self) -> GroupingOptions:
        options, labels = self.options, self.attributes.labels
        keep = list(labels.cells) if labels and options.columns else ()
        reference, command = self.attributes.reference, self._command()
        return GroupingOptions(command, self.duplicate_ids, reference, options.tolerance, options.min_confidence, keep)

    @cached_property
    def audited_images(self) -> AuditedItems:
        """The images with their groups, as rbtable's checks take them; `audited_faces` is the same for faces."""
        return group_images(self.attributes, self.grouping_options)

    @cached_property
    def audited_faces(self) -> AuditedItems:
        is_counted = (self.features.faces["central"] | (self.options.faces == "all")) & (not self.has_few_faces)
        return group_faces(self.attributes, self.grouping_options, self.audited_images, is_counted)

    @cached_property
    def has_few_faces(self) -> bool:
        """Whether the set is not one of people, so that its few faces are not counted. Many are then false detections.

        They are counted if the user asked about faces.
        """
        features, attributes, options = self.features, self.attributes, self.options
        named = {*attributes.reference, attributes.label} & attributes.faces.perceived.keys()
        has_boxes = any(labels and labels.has_boxes for labels in (attributes.labels, *self.verified_samples))
        if named or has_boxes or options.describe_faces or options.classifiers or features.mostly_faces:
            return False
        share = (features.face_counts > 0).mean()
        return any(len(features.faces) < faces and share < images for faces, images in _FEW_FACES)

    @cached_property
    def context_features(self) -> ContextFeatures | None:
        """What the checks on objects, people and regions look at. Without `--context`, they are listed as skipped."""
        if self.object_source is None:
            self.builder.skip("context", "Objects, scenes and places are audited with --context or --annotations.")
            return None
        inputs = self.attributes, self.object_source, self.geography, self.duplicate_ids, self.has_few_faces
        return ContextFeatures(self.builder, self.options, *inputs)

    def settings(self) -> dict[str, Any]:
        options, settings = self.options, {}
        if self.uses_models:
            settings = self.models.settings() | {
                "label": self.attributes.label,
                "class_level": self.attributes.classes.level if self.attributes.classes else None,
                "faces": options.faces,
                "context": self.has_context,
                "min_confidence": options.min_confidence,
                "reference": self.grouping_options.reference,
                "pooled_into": self.audited_faces.dataset.pooled_into,
                "found_columns": self.found_columns,
                "threshold": self.coverage.min_rows,
                **{name: getattr(options, name) for name in ("level", "tolerance", "radius", "precision", "fast")},
            }
        paths = {"data": path_setting(options.images), "metadata": path_setting(options.metadata)}
        return settings | paths | {"seed": options.seed, "sample": options.sample} | self.checks.options

    def inputs(self) -> list[object]:
        """The files that the report must not overwrite."""
        options, annotations = self.options, self.object_source and self.object_source.annotations
        tables = [options.metadata, options.predictions, options.reference, options.vocabulary, *options.verified]
        return [
            *tables,
            *self.extra_columns.files,
            *self.image_set.metadata_paths,
            *(annotations.files if annotations else ()),
        ]

    def _read_metadata(self) -> MetadataTable | None:
        columns, label = self.options.columns, self.options.label
        if table := self.extra_columns.user_table:
            metadata: MetadataTable | None = read_metadata_table(table, self.image_set, columns, label)
        elif columns and self.image_set.embedded_table is None:
            raise InputError("--columns selects from the metadata, but there is none.", "Give --metadata too.")
        else:
            metadata = embedded_metadata_table(self.image_set, columns, [label])
        if metadata and not columns:
            extra = [cells.name for cells in (self.captions, self.scores, self.part_cells) if cells is not None]
            kept = find_column(metadata.cells, label or "label"), self.image_set.label_column
            names = [name for name in extra if name not in kept and not built_in_name(str(name))]
            metadata.cells = metadata.cells.drop(columns=names, errors="ignore")
        return metadata

    def repair_command(self, keep: float) -> str | None:
        """The command that selects against this audit's shortcuts."""
        if not self.grouping_options.command or self.models.options()["model"]:
            return None
        options = {name: value for name, value in vars(self.options).items() if name in _REPAIR_OPTIONS}
        options["missing"] = None if options["missing"] is None else options["missing"] or "none"
        args = *changed_option_args(self.job, options), *([] if self.options.thumbnails else ["--no-thumbnails"])
        outputs = "--output", unused_path("kept"), "--out", unused_path("repair")
        folder = self.grouping_options.command[2]
        return command_line("rbvision", "repair", folder, "--against", "shortcuts", "--keep", keep, *args, *outputs)

    def _command(self) -> tuple[str, ...]:
        """The command that runs this audit again."""
        options = {name: value for name, value in vars(self.options).items() if name not in _SPECIAL_OPTIONS}
        del options["quiet"]
        options["columns"] = ",".join(options["columns"] or ()) or None
        options["context"] = self.has_context and options["annotations"] is None and options["detector"] is None
        options["missing"] = None if options["missing"] is None else options["missing"] or "none"
        args = [*option_args(self.models.options() | self.checks.options), *impossible_args(self.impossible_rules)]
        return follow_up_command("audit", self.job, self.options.images, "next-audit", options, *args)
