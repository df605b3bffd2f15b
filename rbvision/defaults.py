"""The models that are used unless the user names others."""

DEFAULT_MODEL = "google/siglip-base-patch16-224"
SCENE_MODEL = "facebook/dinov2-small"
