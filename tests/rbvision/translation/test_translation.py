import shlex
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import filelock
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors import safe_open
from torchvision import datasets, transforms
from typer.testing import CliRunner

import rbvision
from rbcore.report.builder import ReportBuilder
from rbcore.runtime import Runtime
from rbvision.cli import app
from rbvision.translation import grid_generator, subgroup_probe
from rbvision.translation import translate_job as job
from rbvision.translation.class_probe import ClassProbe, fit_class_probe
from rbvision.translation.findings import check_class, check_detail
from rbvision.translation.gan_training import GanTrainer, default_preset
from rbvision.translation.gans import CycleGan
from rbvision.translation.subgroup_probe import SubgroupProbe
from rbvision.translation.translation_data import TrainingData
from rbvision.translation.translator_file import Header, Preset, load_checkpoint

TINY = Preset(
    size=16, load_size=16, filters=8, blocks=1, discriminator_layers=1, batch=4, steps=150, learning_rate=2e-3
)
GROUNDS = {"red": (200, 30, 30), "blue": (30, 30, 200)}


@pytest.fixture(scope="module", autouse=True)
def embedder(tmp_path_factory):
    """Random features, which show colour, in place of the default model; and a preset that learns in seconds."""
    folder = tmp_path_factory.mktemp("embedder")
    torch.manual_seed(0)
    transformers.ResNetModel(
        transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32], depths=[1])
    ).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "DEFAULT_EMBEDDER", str(folder))
        patch.setitem(job.PRESETS, "small", TINY)
        patch.setattr(subgroup_probe, "fit_class_probe", lambda *_: None)  # they cannot read a redrawn shape
        yield folder


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """ground/shape/file. Squares are mostly on red, and discs on blue."""
    folder, rng = tmp_path_factory.mktemp("sets") / "shapes", np.random.default_rng(0)
    for (ground, shape), count in {
        ("red", "square"): 40,
        ("red", "disc"): 10,
        ("blue", "square"): 10,
        ("blue", "disc"): 40,
    }.items():
        (folder / ground / shape).mkdir(parents=True)
        for number in range(count):
            image, corner = (
                Image.new("RGB", (16, 16), tuple(GROUNDS[ground] + rng.integers(-9, 9, 3))),
                rng.integers(8, size=2),
            )
            draw = ImageDraw.Draw(image)
            (draw.rectangle if shape == "square" else draw.ellipse)([*corner, *(corner + 7)], "white")
            image.save(folder / ground / shape / f"{number}.png")
    return folder


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def translator(shapes):
    assert run("translate", shapes / "red", shapes / "blue", "--out", shapes.parent / "model").exit_code == 0
    return shapes.parent / "model"


def test_a_translation_changes_the_ground_and_keeps_the_shape(shapes, translator):
    assert rbvision.Report.load(translator).metrics["arrived"] == 1
    assert len(list(translator.glob("samples/*.png"))) == 10
    to_blue, image = rbvision.Translator(translator, "Blue"), Image.open(shapes / "red/square/0.png")
    result, is_shape = (
        transforms.Compose([to_blue, transforms.ToTensor()])(image),
        torch.tensor(np.array(image)[..., 1] > 200),
    )
    assert result[2][~is_shape].mean() > 0.6 > 0.3 > result[0][~is_shape].mean()
    assert result[:, is_shape].mean() > 0.8
    torch.testing.assert_close(to_blue(transforms.ToTensor()(image)), result, atol=0.01, rtol=0)
    assert to_blue(image, "square")[1] == "square"
    assert to_blue(image.resize((50, 23))).size == (50, 23)
    with pytest.raises(rbvision.InputError, match="red and blue"):
        rbvision.Translator(translator, "green")


def test_augmenting_evens_out_each_class_and_leaves_the_sources(shapes, translator, embedder, tmp_path):
    before = {path: path.read_bytes() for path in shapes.rglob("*.png")}
    assert run("augment", shapes, tmp_path / "more", "--translator", translator, "--embedder", embedder).exit_code == 0
    manifest = pd.read_csv(tmp_path / "more/manifest.csv")
    assert manifest.groupby(["label", "subfolder"]).size().tolist() == [40] * 4
    assert {len(list(folder.iterdir())) for folder in tmp_path.glob("more/*/*")} == {40}
    for row in manifest.query("synthetic").itertuples():
        assert row.file.split("/")[:2] == [row.label, row.subfolder] != row.source.split("/")[:2]
        assert (shapes / row.source).is_file()
    assert before == {path: path.read_bytes() for path in shapes.rglob("*.png")}


def test_translations_that_do_not_arrive_are_dropped(shapes, embedder, tmp_path, monkeypatch):
    monkeypatch.setattr(CycleGan, "translate", lambda self, images, target: images)
    options = {"columns": "label", "steps": 1, "subject_weight": 1, "subject_model": embedder, "quiet": True}
    assert rbvision.train_translator(shapes, tmp_path / "model", **options).reaches("warn")
    report = rbvision.augment(shapes, tmp_path / "more", translator=tmp_path / "model", embedder=embedder, quiet=True)
    assert report.metrics["dropped"] >= 40
    assert (
        report.metrics["added"]
        == len(list(tmp_path.glob("more/*/*/*.synthetic.png")))
        == 60 - report.metrics["still_missing"]
    )


def test_photos_get_the_preset_that_keeps_their_detail(embedder, tmp_path, monkeypatch):
    """The second camera is the first with a known cast, which the translation of an unseen, larger photo must match."""
    monkeypatch.setitem(job.PRESETS, "photo", Preset(16, 20, 8, 1, 1, 4, 200, 1e-3, "grid"))
    rng, cast = np.random.default_rng(0), np.array([0.9, 0.6, 0.3])

    def photo(size):
        blotches = Image.fromarray(rng.integers(90, 220, (5, 5, 3), np.uint8)).resize(size)
        return np.array(blotches) + rng.integers(-30, 30, (*size[::-1], 1))

    def images(gain):
        return [Image.fromarray((photo((96, 96)) * gain).clip(0, 255).astype(np.uint8)) for _ in range(40)]

    report = rbvision.train_translator({"plain": images(1), "warm": images(cast)}, tmp_path, quiet=True)
    assert (report.settings["preset"], report.metrics["arrived"], report.reaches("warn")) == ("photo", 1, False)
    assert load_checkpoint(tmp_path)[0].format == 2
    source = photo((300, 200)).clip(0, 255).astype(np.uint8)
    result = np.array(rbvision.Translator(tmp_path, "warm")(Image.fromarray(source)), float)
    assert np.abs(result - source * cast).mean() < 0.25 * np.abs(source - source * cast).mean()
    assert np.corrcoef(np.diff(result[..., 0]).ravel(), np.diff(source[..., 0] / 1).ravel())[0, 1] > 0.95


def test_a_run_that_goes_on_keeps_its_preset_and_its_format(translator, tmp_path):
    assert [default_preset(translator, 500), default_preset(tmp_path, 500), default_preset(tmp_path, 32)] == [
        "small",
        "photo",
        "small",
    ]
    with safe_open(translator / "translator.safetensors", "pt") as stored:
        assert '"format":1' in (header := stored.metadata()["repbias"]) and "generator" not in header


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 40))
def test_a_grid_gives_the_same_in_strips_and_an_empty_one_changes_nothing(seed, height, width):
    rng = torch.Generator().manual_seed(seed)
    images, grid = (torch.rand(shape, generator=rng) * 2 - 1 for shape in ((2, 3, height, width), (2, 7, 4, 3, 3)))
    whole = grid_generator.apply_grid(grid, images)
    with mock.patch.object(grid_generator, "_PIXELS_AT_ONCE", 50):
        torch.testing.assert_close(grid_generator.apply_grid(grid, images), whole, atol=1e-4, rtol=0)
    torch.testing.assert_close(grid_generator.apply_grid(0 * grid, images), images, atol=3e-3, rtol=0)


def test_a_small_subgroup_and_another_run_are_refused(shapes, translator, tmp_path):
    result = run("translate", shapes / "red/disc", shapes / "blue", "--out", tmp_path)
    assert "It takes 40: collect 30 more" in result.output
    assert "other images or settings" in run("translate", shapes / "blue", shapes / "red", "--out", translator).output


@pytest.mark.parametrize("attributes", [1, 2])
def test_a_stopped_run_goes_on_exactly_and_divergence_keeps_the_checkpoint(tmp_path, attributes):
    rng = torch.Generator().manual_seed(0)
    pixels, codes = (
        torch.randint(256, (20, 3, 16, 16), generator=rng),
        torch.randint(2, (20, attributes), generator=rng),
    )
    header = Header(1, {name: ["x", "y"] for name in "ab"[:attributes]}, Preset(16, 16, 4, 1, 1, 4, 20, 1e-3), "run")

    def train(name, on_save=lambda step: None, subject=None):
        trainer = GanTrainer(tmp_path / name, header, Runtime("cpu", quiet=True), 0)
        trainer.run(TrainingData(pixels.byte(), codes, torch.ones(20)), subject, on_save)

    def stop(step):
        if step == 16:
            raise KeyboardInterrupt

    train("whole")
    with pytest.raises(KeyboardInterrupt):
        train("parts", stop)
    with pytest.raises(rbvision.InputError, match=r"diverged at step 17\. The checkpoint of step 16"):
        train("parts", subject=lambda images, fakes: torch.nan * fakes.sum())
    train("parts")
    torch.testing.assert_close(*(load_checkpoint(tmp_path / name)[1] for name in ("whole", "parts")), atol=0, rtol=0)


def test_simulated_images_are_mixed_in_only_if_they_help(embedder, translator, tmp_path):
    def make(grounds, seed):
        """Two classes, each a ground under noise."""
        rng = np.random.default_rng(seed)
        pixels = [
            (rng.normal(ground, 25, (16, 16, 3)), name)
            for name, ground in zip("ab", grounds, strict=True)
            for _ in range(30)
        ]
        return [(Image.fromarray(values.clip(0, 255).astype(np.uint8)), name) for values, name in pixels]

    # In the real set red gives the class away, and misleads on the other set; blue holds there.
    real, other = make([(40, 99, 90), (220, 99, 130)], 0), make([(220, 99, 40), (40, 99, 200)], 1)
    simulated = make([(200, 99, 40), (60, 99, 200)], 2)
    report = rbvision.mix_simulated(real, simulated, [other], embedder=embedder, output=tmp_path / "mix", quiet=True)
    assert report.metrics["share"] > 0
    assert report.metrics["gain"] > 0.3
    assert len(list(tmp_path.glob("mix/*/simulated/*.png"))) == round(60 * report.metrics["share"])
    alike = make([(40, 99, 90), (220, 99, 130)], 3)
    options = {"translator": translator, "to": "red", "embedder": embedder, "quiet": True}
    assert rbvision.mix_simulated(real, simulated, [alike], **options).metrics["share"] == 0


@pytest.fixture
def augmented(translator, embedder, tmp_path):
    def augment(images, name, **options):
        return rbvision.augment(
            images, tmp_path / name, translator=translator, embedder=embedder, quiet=True, **options
        )

    return augment


def table_of(shapes):
    names = [path.relative_to(shapes).as_posix() for path in sorted(shapes.rglob("*.png"))]
    return pd.DataFrame([(name, *name.split("/")[:2]) for name in names], columns=["file", "ground", "shape"])


def test_an_augmented_set_is_filled_further_from_its_real_images(shapes, augmented, tmp_path):
    assert augmented(datasets.ImageFolder(shapes), "first").metrics["added"] == 60
    report = augmented(tmp_path / "first", "second", threshold=60)
    made = report.tables["manifest"].query("synthetic")
    assert list(report.tables["manifest"]) == ["file", "synthetic", "source", "label", "subfolder"]
    assert len(made) == len(list(tmp_path.glob("second/*/*/*.synthetic*"))) == 100
    assert sorted(made["source"]) == sorted(table_of(shapes)["file"])
    assert report.metrics["still_missing"] == 40


def test_the_suggested_audit_runs_with_the_options_that_apply(shapes, translator, embedder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table_of(shapes).to_csv("labels.txt", sep="~", index=False, encoding="utf-16")
    options = ["--metadata", "labels.txt", "--sep", "~", "--encoding", "utf-16", "--label", "shape", "--threshold", 12]
    run("augment", shapes, "more set", "--translator", translator, "--embedder", embedder, "--out", "out", *options)
    (command,) = filter(None, (finding.command for finding in rbvision.Report.load("out").findings))
    assert run(*shlex.split(command)[1:]).exit_code == 0
    audit = rbvision.Report.load("next-audit")
    assert (audit.settings["label"], audit.settings["threshold"], audit.metrics["images"]) == ("shape", 12, 104)


def test_a_table_that_repeats_the_folders_keeps_its_columns(shapes, augmented):
    table = table_of(shapes).assign(source="web", Synthetic="no")
    made = augmented(shapes, "more", metadata=table, label="shape").tables["manifest"].query("synthetic")
    assert len(made) == 60
    assert made["file"].str.split("/").str[0].tolist() == made["ground"].tolist() == made["label"].tolist()
    assert set(made["source_"]) == {"web"}
    assert set(made["Synthetic_"]) == {"no"}
    with pytest.raises(rbvision.InputError, match="holds the subgroups"):
        augmented(shapes, "other", metadata=table, label="ground")


def test_an_audit_gives_the_class_the_bins_and_what_is_perceived(shapes, augmented, embedder, tmp_path):
    table = table_of(shapes).assign(width_cm=np.random.default_rng(0).uniform(10, 90, 100).round(1))
    audit = rbvision.audit(shapes, metadata=table, label="shape", embedder=embedder, quiet=True)
    audit.tables["images"] = audit.tables["images"].assign(light="day", light_confidence=0.9)
    audit.save(tmp_path / "audit")
    report = augmented(shapes, "more", metadata=tmp_path / "audit")
    assert "width_cm" in report.settings["within"]
    assert report.tables["gaps"]["within"].nunique() == 2 * 4
    assert {"light", "perceived_light"} & set(report.tables["manifest"]) == {"perceived_light"}
    repaired = rbvision.repair_folder(shapes, against="attributes", metadata=audit, quiet=True)
    assert repaired.settings["label"] == "shape"
    assert repaired.metrics["bias_before"] > 0.15
    assert "perceived light" in repaired.summary


def test_mistaken_folders_are_named_before_any_work(shapes, translator, tmp_path):
    assert "nope does not exist" in run("translate", "nope", "never", "--out", tmp_path / "model").output
    result = run("augment", shapes, tmp_path / "more", "--translator", translator, "--out", tmp_path / "more")
    assert "Choose another --out" in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("is_lost", "side"), [(False, 32), (True, 32), (False, 200)])
def test_translations_that_lose_their_class_or_their_detail_are_warned_of(is_lost, side):
    rng, labels = np.random.default_rng(0), pd.Series(list("abcd") * 25)
    real, fakes = pd.get_dummies(labels).to_numpy() + rng.normal(0, 0.2, (2, 100, 4))
    probe = SubgroupProbe(
        [], real, real, 1, True, fit_class_probe(real, labels, labels.index.to_series() // 50), None, None, 32
    )
    kept, builder = probe.keeps_class(rng.permutation(fakes) if is_lost else fakes, labels), ReportBuilder()
    assert check_class(builder, kept, probe) == is_lost
    check_detail(builder, probe, side)
    warned = [finding.subject for finding in builder.findings if finding.severity == "warn"]
    assert warned == ["class"] * is_lost + ["detail"] * (side > 32)
    assert fit_class_probe(rng.permutation(real), labels, labels.index.to_series() // 50) is None


@pytest.mark.parametrize("class_signal", [0, 0.5])
def test_the_class_is_not_read_from_the_subgroup_that_goes_with_it(class_signal):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    night = labels * (rng.random(200) < 0.9)  # class 0 is never seen at night

    def embed(night):
        return np.column_stack([night, class_signal * labels, 0 * labels]) + rng.normal(0, 0.1, (200, 3))

    probe = fit_class_probe(embed(night), pd.Series(labels).astype("str"), pd.Series(night))
    assert (probe.predict(embed(1 - night)) == labels.astype(str)).mean() > 0.9 if class_signal else probe is None


def test_a_probe_that_misreads_the_rare_cells_judges_no_translation():
    rng, labels, is_rare = np.random.default_rng(0), np.arange(200) % 2, np.arange(200) % 10 < 2
    noise, night = rng.normal(0, 0.1, (200, 3)), pd.Series(labels ^ is_rare)
    for is_readable in (True, False):
        shown = np.where(is_rare & (not is_readable), rng.integers(2, size=200), labels)
        probe = fit_class_probe(
            np.column_stack([night, shown, 0 * shown]) + noise, pd.Series(labels).astype("str"), night
        )
        assert (probe is not None) == is_readable


@pytest.mark.parametrize("lost", [0.2, 0.9])
def test_translations_that_lost_their_class_are_dropped_and_if_most_did_nothing_is_written(
    lost, shapes, augmented, tmp_path, monkeypatch
):
    """The random embedder cannot read shapes, so the probe's answers on the class are planted."""
    rng, answers = np.random.default_rng(0), []

    def keeps_class(probe, vectors, labels):
        answers.extend(kept := rng.random(len(labels)) > lost)
        return pd.Series(kept, dtype="boolean")

    monkeypatch.setattr(subgroup_probe, "fit_class_probe", lambda *_: ClassProbe(None, None, 1, 0.5))
    monkeypatch.setattr(SubgroupProbe, "keeps_class", keeps_class)
    report, files = augmented(shapes, "more"), len(list(tmp_path.glob("more/*/*/*.synthetic.png")))
    assert report.metrics["added"] == files == report.tables["manifest"]["synthetic"].sum()
    if lost < 0.5:
        assert files == sum(answers) < len(answers) and report.metrics["written"] == 1
    else:
        assert report.findings[0].summary.startswith("Worse") and report.summary.startswith("Nothing was written")
        assert not list(tmp_path.iterdir()) and not any(finding.command for finding in report.findings)
        assert 0 < augmented(shapes, "more", force=True).metrics["added"] < 20


def test_a_second_run_waits_for_the_folder_and_is_then_refused(shapes, tmp_path, monkeypatch):
    first_is_training, second_is_waiting, run_training = threading.Event(), threading.Event(), GanTrainer.run
    acquire = filelock.FileLock._acquire

    def paused(trainer, *arguments):
        first_is_training.set()
        assert second_is_waiting.wait(30), "the second run did not wait for the folder"
        run_training(trainer, *arguments)

    def noting_contention(lock):
        acquire(lock)
        if not lock.is_locked:
            second_is_waiting.set()

    monkeypatch.setattr(GanTrainer, "run", paused)
    monkeypatch.setattr(filelock.FileLock, "_acquire", noting_contention)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(rbvision.train_translator, [shapes / "red", shapes / "blue"], tmp_path, steps=2, quiet=True)
        assert first_is_training.wait(30)
        with pytest.raises(rbvision.InputError, match="other images or settings"):
            rbvision.train_translator([shapes / "blue", shapes / "red"], tmp_path, steps=3, quiet=True)
    assert first.result().metrics["steps"] == 2
    assert load_checkpoint(tmp_path)[0].groups == {"group": ["red", "blue"]}
    written = sorted(path.name for path in tmp_path.rglob("*.*"))
    assert written == ["step-000001.png", "step-000002.png", "translator.safetensors"]


@pytest.mark.parametrize("name", ["translator.safetensors", "samples", "samples/step-000001.png"])
def test_a_read_only_output_is_refused_before_any_image_is_read(name, shapes, tmp_path, monkeypatch):
    (tmp_path / "samples").mkdir()
    (tmp_path / name).touch()
    (tmp_path / name).chmod(0o555)
    monkeypatch.setattr(job, "find_subgroups", lambda *_: pytest.fail("the images were read"))
    with pytest.raises(rbvision.InputError, match=f"{name} is read-only"):
        rbvision.train_translator([shapes / "red", shapes / "blue"], tmp_path)


def test_any_whole_number_is_a_seed(shapes, translator, embedder, siglip, tmp_path):
    options = {"seed": 2**70, "quiet": True}
    red, blue, model = shapes / "red", shapes / "blue", torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 2))
    reports = [
        rbvision.train_translator([red, blue], tmp_path / "model", steps=1, **options),
        rbvision.augment(shapes, tmp_path / "more", translator=translator, threshold=11, embedder=embedder, **options),
        rbvision.compare([red, blue], embedder=embedder, **options),
        rbvision.repair_folder(shapes, **options),
        rbvision.review(shapes, seed=2**70),
        rbvision.audit(red, embedder=embedder, **options),
        rbvision.audit_model(model, torch.rand(2, 1, 8, 8), boxes=[[0, 0, 4, 4]] * 2, **options),
    ]
    for number, report in enumerate(reports):
        report.save(tmp_path / str(number))
        assert rbvision.Report.load(tmp_path / str(number)).settings["seed"] == 2**70
    assert "image_vendi_score" in reports[5].metrics
    assert rbvision.VisualWorldClassifier(random_state=2**70).fit([[-1], [1]], [0, 1]).predict([[2]]) == [1]
    with pytest.raises(rbvision.InputError, match="seed is -1"):
        rbvision.train_translator([red, blue], tmp_path / "other", seed=-1)
