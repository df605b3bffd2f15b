import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.color import rgb2lab
from transformers import AutoModel, AutoProcessor

from rbcore.runtime import Runtime, choose_dtype
from rbcore.stats.norms import l2_normalize
from rbvision.inference.face_detection import FaceDetection
from rbvision.inference.image_encoders import Encoder
from rbvision.inference.int8_linear import Int8Linear
from rbvision.inference.mtcnn import Mtcnn
from rbvision.inference.skin_colour import cheek_colour, skin_columns


def detect(image):
    return FaceDetection().run_batch(FaceDetection().load(Runtime()), [image], [[]])[0]


def assert_same_faces(images):
    mtcnn = Mtcnn(torch.device("cpu"))
    mtcnn._photos.size = len(images)  # as on a GPU
    for image, faces in zip(images, mtcnn(list(map(np.asarray, images)), [20] * len(images)), strict=True):
        expected = MTCNN(select_largest=False).detect(image, landmarks=True)
        assert len(faces.boxes) == (0 if expected[0] is None else len(expected[0]))
        for ours, theirs in zip(faces, expected, strict=True) if len(faces.boxes) else ():
            np.testing.assert_allclose(
                ours[faces.boxes[:, 0].argsort()], theirs[expected[0][:, 0].argsort()].astype(float), atol=0.05
            )


def test_the_cascade_equals_facenets(astronaut, pair):
    empty, mirrored = Image.new("RGB", (64, 64)), astronaut.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert_same_faces([astronaut, pair, empty, pair.crop((90, 30, 400, 150)), mirrored])


def test_the_cascade_equals_facenets_on_scenes(data):
    paths = sorted((data / "images/coco/val2017").iterdir())[:12]
    assert_same_faces([Image.open(path).convert("RGB") for path in paths])


@pytest.mark.parametrize("size", [(1, 1), (19, 19), (5000, 3), (20, 20), (21, 900)])
def test_tiny_and_thin_images_hold_no_face(astronaut, size):
    assert len(detect(astronaut.resize(size))["boxes"]) == 0


def test_boxes_are_in_the_pixels_of_the_full_size_photo(portrait):
    large = detect(portrait.resize((218 * 16, 256 * 16)))
    best = large["boxes"][large["scores"].argmax()]
    np.testing.assert_allclose(best / 16, detect(portrait)["boxes"][0], atol=8)


def test_skin_colour_is_that_of_the_cheeks():
    image = Image.new("RGB", (100, 100), "blue")
    image.paste((200, 150, 120), (20, 42, 80, 60))
    colour = cheek_colour(image, np.array([[35.0, 35], [65, 35], [50, 50], [38, 68], [62, 68]]))
    np.testing.assert_allclose(colour, rgb2lab(np.array([200, 150, 120], np.uint8)))
    columns = skin_columns(np.array([[60.0, 10, 10], [60, 10, -5]]))
    assert (columns["skin_hue"][0], columns["skin_ita"][0]) == (45, 45)
    assert np.isnan(columns["skin_ita"][1])


def test_a_greyscale_photo_has_no_skin_colour(portrait):
    assert np.isfinite(detect(portrait)["skin"]).all()
    assert np.isnan(detect(portrait.convert("L").convert("RGB"))["skin"]).tolist() == [[True] * 3]


def test_the_image_tower_agrees_with_transformers_in_every_precision(siglip, portrait, pair):
    inputs = AutoProcessor.from_pretrained(siglip.name)(images=[portrait, pair], return_tensors="pt")
    with torch.inference_mode():
        plain = AutoModel.from_pretrained(siglip.name).get_image_features(**inputs).pooler_output.numpy()
    for precision, similarity in (("float32", 0.9999), ("bfloat16", 0.999), ("auto", 0.999)):
        ours = Encoder("zero-shot", siglip).load_for_images(Runtime("cpu", precision)).encode([portrait, pair])
        assert (l2_normalize(ours) * l2_normalize(plain)).sum(axis=1).min() > similarity


@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_an_int8_layer_is_near_the_exact_one_whatever_its_outliers_and_batch(seed, blocks, gelu):
    rng = torch.Generator().manual_seed(seed)
    inputs, weight = (torch.randn(rows, 32 * blocks, generator=rng) for rows in (5, 64))
    inputs[0], inputs[1] = 0, 1000 * inputs[1]
    inputs[2:, 3], weight[:, 3] = 60, 0  # without the rotation, this channel would leave the others two levels
    layer, bias = Int8Linear(weight, torch.ones(64), gelu), torch.ones(64)
    exact = torch.nn.functional.linear(inputs, weight, bias)
    expected = torch.nn.functional.gelu(exact, approximate="tanh") if gelu else exact
    errors = (layer(inputs) - expected).norm(dim=1) / exact.norm(dim=1)
    assert errors[0] < 1e-4 and errors[1] < 0.02 and errors[2:].max() < 0.15
    assert torch.equal(layer(inputs)[2:3], layer(inputs[2:3]))


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bfloat16_is_never_emulated(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert choose_dtype("auto", torch.device("cpu")) == dtype
