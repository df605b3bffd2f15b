"""The measures of pixels and the tests of conditions, without a model."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from scipy import stats
from skimage import data as samples

from rbcore.errors import InputError
from rbvision.io.image_decoding import FORMATS
from rbvision.io.photo import PhotoBytes
from rbvision.shortcuts.class_meaning import without_descriptions
from rbvision.shortcuts.class_shortcuts import group_by_cause, measure_gaps
from rbvision.shortcuts.conditions import Condition, Measure
from rbvision.shortcuts.error_slices import cluster_conditions, find_error_slices
from rbvision.shortcuts.fixed_marks import detail_signs, find_mark
from rbvision.shortcuts.pixel_measures import MEASURES, PixelMeasures
from rbvision.shortcuts.vocabulary import read_vocabulary

PHOTO = Image.fromarray(samples.coffee()).reduce(2)
LABELS = np.repeat([0, 1], 50)


def measured(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    result = PixelMeasures().run(None, PhotoBytes("photo", stream.getvalue()).read())
    return pd.Series(result["measures"], MEASURES)


def condition(attribute, is_met, value="yes"):
    return Condition(attribute, value, "are so", np.asarray(is_met, bool))


def measure(values):
    return Measure(condition("brightness", []), values, 1, np.inf, 0, "{} {}")


def skewed(rng, labels=LABELS, classes=(0,)):
    return rng.random(len(labels)) < np.where(np.isin(labels, classes), 0.85, 0.15)


def shortcuts(conditions, measures=(), labels=LABELS):
    gaps = measure_gaps(conditions, measures, labels, np.arange(len(labels)))
    return group_by_cause([one for one in gaps if one.matters], labels)


def test_each_edit_moves_its_own_measure():
    plain, dark = measured(PHOTO), measured(ImageEnhance.Brightness(PHOTO).enhance(0.5))
    assert dark["brightness"] == pytest.approx(plain["brightness"] / 2, abs=1)
    assert dark["contrast"] == pytest.approx(plain["contrast"], abs=0.05)
    assert measured(PHOTO.filter(ImageFilter.GaussianBlur(2)))["sharpness"] < plain["sharpness"] / 2
    assert measured(PHOTO.convert("L"))["max_chroma"] == 0 < plain["max_chroma"]
    assert [measured(ImageOps.expand(PHOTO, pad, "white"))["border"] for pad in (0, (0, 20), 6)] == [0, 2, 4]
    assert measured(PHOTO, "JPEG", quality=10)["blockiness"] > 1.5 > plain["blockiness"]


def test_noise_and_quality_are_the_true_ones():
    noisy = Image.fromarray(np.random.default_rng(0).normal(128, 10, (200, 200)).round().astype(np.uint8))
    assert measured(noisy)["noise"] == pytest.approx(10, abs=1)
    for quality in (30, 60, 90):
        assert measured(PHOTO, "JPEG", quality=quality)["jpeg_quality"] == pytest.approx(quality, abs=1)
    assert FORMATS[int(measured(PHOTO, "WEBP")["format"])] == "WEBP" and np.isnan(measured(PHOTO)["jpeg_quality"])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 40), st.integers(1, 900), st.sampled_from(["black", "white", "red"]))
def test_any_image_can_be_measured(width, height, colour):
    assert np.isfinite(measured(Image.new("RGB", (width, height), colour)).drop(["blockiness", "jpeg_quality"])).all()


def test_a_stamp_is_found_on_exactly_the_images_that_have_it():
    rng, signs = np.random.default_rng(0), []
    is_stamped = skewed(rng)
    for stamped in is_stamped:
        left, top = rng.integers(0, 100, 2)
        image = PHOTO.rotate(rng.uniform(0, 360), fillcolor="grey").crop((left, top, left + 100, top + 100))
        if stamped:
            ImageDraw.Draw(image).rectangle((85, 85, 93, 93), "cyan")
        signs.append(detail_signs(image))
    mark = find_mark(np.array(signs), np.arange(50))
    assert mark.place == "at the bottom right" and (mark.is_marked == is_stamped).mean() > 0.97
    assert find_mark(np.array(signs), np.flatnonzero(~is_stamped)) is None


def test_the_cut_is_that_of_the_kolmogorov_smirnov_statistic():
    values = np.random.default_rng(0).normal(2 * LABELS)
    (found,) = shortcuts([], [measure(values)])
    assert found.gap == pytest.approx(stats.ks_2samp(values[:50], values[50:], alternative="greater").statistic)


def test_conditions_without_a_tie_to_the_classes_rarely_pass_the_test():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        labels = rng.integers(0, 3, 90)
        conditions = [condition("text", rng.random(90) < share) for share in np.linspace(0.05, 0.5, 10)]
        gaps = measure_gaps(conditions, [measure(rng.random(90)) for _ in range(5)], labels, np.arange(90))
        alarms += min(one.p_adjusted for one in gaps) < 0.02
    assert alarms <= 4


def test_one_cause_is_one_shortcut_and_two_causes_are_two():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 150)
    is_sketch = skewed(rng, labels)
    effects = [condition(name, is_sketch ^ (rng.random(300) < 0.03)) for name in ("greyscale", "backdrop", "medium")]
    (only,) = shortcuts(effects, labels=labels)
    assert only.condition.attribute == "medium" and len(only.same_cause) == 2
    both = shortcuts([*effects, condition("border", skewed(rng, labels))], labels=labels)
    assert {one.condition.attribute for one in both} == {"medium", "border"}


def test_several_classes_may_share_a_shortcut():
    labels = np.repeat(range(10), 80)
    (found,) = shortcuts([condition("weather", skewed(np.random.default_rng(0), labels, range(5)))], labels=labels)
    assert list(found.classes) == [0, 1, 2, 3, 4] and found.gap > 0.6


def test_a_rare_watermark_matters_and_a_mild_difference_in_setting_does_not():
    labels, position = np.repeat([0, 1], 1000), np.tile(np.arange(1000), 2)
    watermark, grass = position < np.where(labels, 5, 200), position >= np.where(labels, 800, 450)
    found = shortcuts([condition("text", watermark), condition("background", grass)], labels=labels)
    assert [one.condition.attribute for one in found] == ["text"]


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["traffic light", "sea_lion"], {"medium", "weather", "background", "blur", "format"}),
        (["Forests", "house"], {"medium", "blur", "format"}),
        (["foggy", "sunny"], {"medium", "format"}),
        (["clipart", "art_paintings"], {"format"}),
    ],
)
def test_what_describes_a_class_is_no_shortcut(names, kept):
    values = {"medium": "painting", "weather": "fog", "background": "forest", "blur": "blurred", "format": "PNG"}
    conditions = [condition(name, LABELS == 0, value) for name, value in values.items()]
    gaps = measure_gaps(conditions, [], LABELS, np.arange(100))
    assert {one.condition.attribute for one in without_descriptions(gaps, conditions, names)[0]} == kept


def test_a_cluster_that_fails_is_found_and_a_class_that_is_only_hard_is_not():
    rng, labels = np.random.default_rng(0), np.tile([0, 1], 300)
    is_odd = np.arange(600) < 40
    vectors = rng.normal(size=(600, 8)) + 8 * np.column_stack([is_odd, labels, np.zeros((600, 6))]) + 1
    conditions = list(cluster_conditions(vectors, 0))

    def slices(rates):
        return find_error_slices(conditions, np.arange(600), 1.0 * (rng.random(600) < rates), labels, 0.2, 0)

    first = slices(np.where(is_odd, 0.7, 0.1))[0]
    assert is_odd[first.condition.is_met & (first.label is None or labels == first.label)].mean() > 0.9
    assert sum(bool(slices(np.where(labels, 0.4, 0.05))) for _ in range(30)) <= 2


def test_a_users_vocabulary_extends_the_built_in_one(tmp_path):
    (path := tmp_path / "words.csv").write_text("Attribute;Value;Prompt\nEquipment;Ruler;\nweather;hail;hailstones\n")
    prompts = {(one.attribute, one.value): one.prompts for one in read_vocabulary(path)}
    assert prompts["equipment", "ruler"] == ("a photo of ruler",) and ("equipment", "none") in prompts
    assert prompts["weather", "hail"] == ("hailstones",) and ("weather", "rain") in prompts


@pytest.mark.parametrize(
    ("row", "cause"), [("race,dark", "race or ethnicity"), ("sex,male", "of faces"), (",x", "Line 2")]
)
def test_a_vocabulary_that_cannot_be_used_is_refused(row, cause, tmp_path):
    (path := tmp_path / "words.csv").write_text(f"attribute,value\n{row}\n")
    with pytest.raises(InputError, match=cause):
        read_vocabulary(path)
