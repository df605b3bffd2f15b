"""Programs written against a release keep working, and the files that it stored open whole.

Each archive here was made by record_release.py, and is named for its version or, for 0.1.0, its commit.
"""

import json
import runpy
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbgraph
import rbtable
import rbvision

HERE = Path(__file__).parent
RECORDER = runpy.run_path(str(HERE / "record_release.py"))
# Where the released default has become "as the input needs". It is the same for a graph that declares no direction, and
# for small images or a run that goes on; the released preset made smudges of photos.
DETECTED_NOW = {"directed", "--directed", "preset", "--preset"}


@pytest.fixture(scope="module", params=["28c0e22", "0.2.0"])
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with tarfile.open(HERE / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def interfaces(release):
    return json.loads((release / "interface.json").read_text()), RECORDER["public_interface"]()


def test_every_released_call_still_binds(interfaces):
    released, current = (interface["functions"] for interface in interfaces)
    assert len(released) > 80
    for name, old in released.items():
        new = {parameter: (index, kind, default) for index, (parameter, kind, default) in enumerate(current[name])}
        for index, (parameter, kind, default) in enumerate(old):
            if not parameter.startswith("_"):
                new_index, new_kind, new_default = new.pop(parameter)
                assert kind in ("KEYWORD_ONLY", "VAR_KEYWORD") or (new_index, new_kind) == (index, kind), (
                    name,
                    parameter,
                )
                assert default in (new_default, "required") or parameter in DETECTED_NOW, (name, parameter)
        added = [
            parameter for parameter, (_, kind, default) in new.items() if default == "required" and "VAR" not in kind
        ]
        assert added == [], name


def test_every_released_command_line_still_parses(interfaces):
    released, current = (interface["commands"] for interface in interfaces)
    assert len(released) > 25
    for name, old in released.items():
        for flag, option in old.items():
            new = current[name][flag]
            assert new["repeats"] >= option["repeats"], (name, flag)
            assert option["required"] or new["default"] == option["default"] or flag in DETECTED_NOW, (name, flag)
        assert all(old.get(flag, {}).get("required") for flag, new in current[name].items() if new["required"]), name


def test_the_report_of_every_job_opens_whole(release, tmp_path):
    folders = sorted((release / "reports").iterdir())
    assert len(folders) >= 25
    for folder in folders:
        report = rbtable.Report.load(folder)
        assert report.job.replace(" ", "-") == folder.name
        report.save(tmp_path / folder.name)
        old, new = (json.loads((path / "report.json").read_text()) for path in (folder, tmp_path / folder.name))
        for key in old.keys() - {"repbias", "tables", "sha256", "html_sha256"}:
            assert new[key] == old[key], (folder.name, key)
        for name, table in old["tables"].items():
            assert new["tables"][name]["columns"] == table["columns"]
            pd.testing.assert_frame_equal(
                *(pd.read_csv(path / f"{name}.csv") for path in (folder, tmp_path / folder.name))
            )
        assert rbtable.diff(folder, tmp_path / folder.name).metrics["worse"] == 0
        assert report.job in rbtable.datasheet(folder).markdown.replace("\\", "")


def test_a_projection_an_embedding_and_a_translator_give_their_released_outputs(release):
    expected = np.load(release / "outputs.npz")
    for name, output in RECORDER["outputs"](release).items():
        np.testing.assert_allclose(output, expected[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("release", ["28c0e22"], indirect=True)
def test_a_released_embedding_searches_and_says_what_it_lacks(release):
    embedding = rbgraph.Embedding.load(release / "reports/rbgraph-embed")
    best = embedding.recommend(embedding.ids[0], k=1, include_known=True)["item"].item()
    queries, items = embedding.search_vectors()
    assert embedding.ids[1 + (queries[0] @ items[1:].T).argmax()] == best
    with pytest.raises(rbgraph.InputError, match="earlier version"):
        embedding.recommend(embedding.ids[0])


def test_a_released_cache_spares_every_model(release, empty_cache, monkeypatch):
    shutil.copytree(release / "cache", empty_cache, dirs_exist_ok=True)
    monkeypatch.setattr("torch.nn.functional.conv2d", lambda *_, **__: pytest.fail("a model ran"))
    faces = rbvision.audit(release / "portrait", precision="float32", quiet=True).tables["faces"]
    released = rbtable.Report.load(release / "reports/rbvision-audit").tables["faces"]
    boxes = ["file", "x0", "y0", "x1", "y1"]
    assert len(faces) == 1 and faces[boxes].to_numpy().tolist() == released[boxes].to_numpy().tolist()
