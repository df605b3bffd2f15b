from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rbtable
import rbvision


def test_the_missing_faces_are_picked_by_an_audits_folder_without_copies(data, tmp_path):
    source = data / "images/fairface"
    labels = pd.read_csv(source / "labels.csv").query("age_band in ('20-29', '30-39')")
    men, women = (labels.query(f"gender == '{gender}'")["file"].tolist() for gender in ("male", "female"))
    for folder, names in (("data", men[:6] + women[:1]), ("pool", men[6:10] + women[1:4])):
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / folder / name).symlink_to(source / "images" / name)
    Image.open(source / "images" / women[0]).reduce(2).save(tmp_path / "pool/copy.png")
    rbvision.audit(tmp_path / "data", checks="shares", quiet=True).save(tmp_path / "audit")
    report = rbvision.select(tmp_path / "audit", tmp_path / "pool", 3, output=tmp_path / "more", quiet=True)
    selected = report.tables["selected"]
    assert set(selected["file"]) == set(women[1:4]) and selected["gap"].str.contains("perceived gender = female").all()
    assert report.metrics["copies"] == 1 and {path.name for path in (tmp_path / "more").iterdir()} == {
        *men[:6],
        *women[:4],
    }

    sizes = pd.DataFrame({"file": men[:6] + women[:1], "sharpness": [9] * 6 + [1]})
    rates = rbtable.audit_filter(tmp_path / "audit", "sharpness > 5 and face_size > 9", scores=sizes).metrics
    assert rates["keep_rate[gender=female]"] < 0.5 < rates["keep_rate[gender=male]"]
    with pytest.raises(rbvision.InputError, match=r"budget is 9, but .* has only 8 files"):
        rbvision.select(tmp_path / "data", tmp_path / "pool", 9)
    (tmp_path / "empty").mkdir()
    with pytest.raises(rbvision.InputError, match="empty"):
        rbvision.select(tmp_path / "data", tmp_path / "empty", 1)


def test_the_users_labels_choose_among_images_without_faces_and_are_written(tmp_path):
    rng, tables = np.random.default_rng(0), {}
    for name, lights in (("data", ["day"] * 5 + ["night"]), ("pool", ["day", "Night", "day", "night"])):
        files = [f"{'ab'[number % 2]}/{number}.png" for number in range(len(lights))]
        for file in files:
            Path(tmp_path, name, file).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).resize((64, 64)).save(
                tmp_path / name / file
            )
        tables[name] = pd.DataFrame({"file": files, "light": lights})
    options = {"metadata": tables["data"], "pool_metadata": tables["pool"], "output": tmp_path / "more", "threshold": 1}
    report = rbvision.select(tmp_path / "data", tmp_path / "pool", 2, quiet=True, **options)
    assert set(report.tables["selected"]["file"]) == {"b/1.png", "b/3.png"}
    written = pd.read_csv(tmp_path / "more/metadata.csv")
    assert len(written) == 8 and all((tmp_path / "more" / name).exists() for name in written["file_name"])
    assert set(written["file_name"][6:]) == {"b/1-2.png", "b/3-2.png"}
