"""The models that predict the attributes of faces and images in one audit."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from rbcore.errors import InputError
from rbcore.names import column_key
from rbcore.pretrained import find_checkpoint
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.attribute_classifier import (
    AttributeClassifier,
    AttributeValues,
    from_checkpoint,
    from_prompts,
    refuse_race,
)
from rbvision.inference.face_detection import FaceDetection
from rbvision.inference.face_heads import heads_digest, load_heads
from rbvision.inference.gender_and_age import AGE, AGE_BANDS, COLUMN_NAMES, GENDER, GENDERS
from rbvision.inference.image_encoders import EncodeFaces, EncodeImage, Encoder, find_embedder
from rbvision.inference.scan_steps import Step

# The default model has trained heads for gender and age. Any other gets these prompts.
BUILT_IN_PROMPTS: dict[str, tuple[tuple[str, ...], ...]] = {
    GENDER: (
        ("a photo of a female person", "a photo of a woman", "a photo of a girl"),
        ("a photo of a male person", "a photo of a man", "a photo of a boy"),
    ),
    AGE: tuple((f"a photo of a person aged {band}",) for band in AGE_BANDS),
}
_FACE_PROMPT, _IMAGE_PROMPT = "a photo of a person, {}", "a photo of {}"


class AttributeModels:
    """Looks up every model without loading any, so that a wrong name fails before the work starts.

    The arguments are those of `rbvision.audit`. A trained classifier may replace that of gender or of age.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        describe: AttributeValues | None,
        describe_faces: AttributeValues | None,
        classifiers: Mapping[str, str | os.PathLike[str]] | None,
        embedder: Any = None,
        fast: bool = False,
    ) -> None:
        if fast and os.fspath(model) != DEFAULT_ZERO_SHOT_MODEL:
            raise InputError("--fast is a mode of the default model.", "Leave out --fast or --model.")
        self.fast = fast
        self.zero_shot = encoder = Encoder("zero-shot", find_checkpoint(model))
        custom = [from_prompts(name, groups, encoder, _FACE_PROMPT) for name, groups in (describe_faces or {}).items()]
        custom += [from_checkpoint(name, source) for name, source in (classifiers or {}).items()]
        for classifier in custom:
            refuse_race(classifier.name, classifier.output_groups)
        _require_distinct(custom)
        gender, age = _built_in(GENDER, encoder, GENDERS, fast), _built_in(AGE, encoder, AGE_BANDS, fast)
        self.for_faces = list({classifier.name: classifier for classifier in (gender, age, *custom)}.values())
        self.for_images = [
            from_prompts(name, groups, encoder, _IMAGE_PROMPT) for name, groups in (describe or {}).items()
        ]
        _require_distinct([*self.for_faces, *self.for_images])
        self.user_embedder = None if embedder is None else find_embedder(embedder)
        self.face_embedder = self.user_embedder or self.zero_shot

    def steps(self) -> list[Step]:
        """Everything that the models compute, so that one scan decodes each photo once."""
        face_encoders = [self.zero_shot, *(classifier.encoder for classifier in self.for_faces), self.face_embedder]
        image_encoders = [classifier.encoder for classifier in self.for_images]
        return [FaceDetection(), *map(EncodeFaces, face_encoders), *map(EncodeImage, image_encoders)]

    def settings(self) -> dict[str, Any]:
        classifiers = (*self.for_faces, *self.for_images)
        return {
            "models": {classifier.name: classifier.encoder.checkpoint.name for classifier in classifiers},
            "prompts": {classifier.name: list(map(list, classifier.prompts)) for classifier in classifiers},
            "face_heads": heads_digest(self.fast) if any(classifier.head for classifier in classifiers) else None,
            "embedder": self.face_embedder.checkpoint.name,
        }

    def options(self) -> dict[str, object]:
        """The command-line options that choose the same models and prompts."""

        def described(classifiers: list[AttributeClassifier]) -> list[str]:
            return [
                f"{c.name}={'|'.join(c.output_groups)}" for c in classifiers if c.prompts and c.name not in COLUMN_NAMES
            ]

        model = self.zero_shot.checkpoint.name
        return {
            "describe": described(self.for_images),
            "describe_faces": described(self.for_faces),
            "classifier": [
                f"{c.name}={c.encoder.checkpoint.name}" for c in self.for_faces if not (c.prompts or c.head)
            ],
            "model": None if model == DEFAULT_ZERO_SHOT_MODEL else model,
        }


def _built_in(name: str, encoder: Encoder, groups: tuple[str, ...], fast: bool) -> AttributeClassifier:
    if encoder.checkpoint.name == DEFAULT_ZERO_SHOT_MODEL:
        return AttributeClassifier(name, encoder, groups, head=load_heads(fast)[name])
    return AttributeClassifier(name, encoder, groups, BUILT_IN_PROMPTS[name])


def _require_distinct(classifiers: Sequence[AttributeClassifier]) -> None:
    keys = [column_key(classifier.name) for classifier in classifiers]
    if repeated := [classifier.name for classifier, key in zip(classifiers, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(f"The attribute {repeated[0]!r} is defined twice.", "Give each one its own name.")
