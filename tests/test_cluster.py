"""A real cluster of two worker processes, on loopback."""

import os
import signal
import socket
import threading
import time

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from PIL import Image
from skimage import data as samples

import rbtext
import rbvision
from rbcore import cluster
from rbcore.errors import InputError
from rbcore.parallel import map_ordered, open_executor
from rbcore.pretrained import find_checkpoint
from rbtext.corpus import corpus_stats
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL

LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOOPBACK) as workers, Client(workers, set_as_default=False) as client:
        yield client


def with_a_worker_killed(client, job):
    """Kill a worker in the middle of a task, once it has finished others."""
    client.wait_for_workers(2)

    def state(dask_worker):
        return os.getpid(), dask_worker.state.executed_count, dask_worker.state.executing_count

    before, killed, done = client.run(state), [], threading.Event()

    def kill():
        while not (killed or done.is_set()):
            for worker, (process, executed, executing) in client.run(state).items():
                if executing and executed > before[worker][1] and not killed:
                    os.kill(process, signal.SIGKILL)
                    killed.append(process)
            time.sleep(0.005)

    (killer := threading.Thread(target=kill)).start()
    try:
        report = job(scheduler=client.scheduler.address)
    finally:
        done.set()
        killer.join()
    assert killed
    return report


def assert_same(report, expected):
    assert report.metrics == pytest.approx(expected.metrics, rel=1e-4)
    assert [finding.summary for finding in report.findings] == [finding.summary for finding in expected.findings]
    assert report.tables.keys() == expected.tables.keys()
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(report.tables[name], table, atol=2e-4)


def test_a_corpus_audit_outlives_a_worker(client, monkeypatch):
    monkeypatch.setattr(corpus_stats, "_MAX_TASK_BYTES", 20_000)
    random = np.random.default_rng(0)
    texts = [
        f"{who} was {'kind' if who == 'She' and random.random() < 0.3 else 'there'} on day w{random.integers(500)}"
        for who in random.choice(["He", "She", "The Muslim man"], 40_000)
    ]
    corpus = pd.DataFrame({"text": texts, "label": random.integers(2, size=len(texts))})
    report = with_a_worker_killed(client, lambda **how: rbtext.audit(corpus, label="label", quiet=True, **how))
    assert_same(report, rbtext.audit(corpus, label="label", workers=1, quiet=True))
    assert "kind" in list(report.tables["associations"]["word"])


def test_an_image_audit_outlives_a_worker_and_each_loads_the_model_once(client, tmp_path, monkeypatch):
    try:
        find_checkpoint(DEFAULT_ZERO_SHOT_MODEL)
    except InputError as error:
        pytest.skip(str(error))
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, and could not open these paths
    (tmp_path / "photos").mkdir()
    for number in range(16):
        Image.fromarray(samples.astronaut()[:256, 100 + 3 * number :][:, :256]).reduce(2).save(f"photos/{number}.jpg")
    (tmp_path / "photos/broken.jpg").write_bytes((tmp_path / "photos/0.jpg").read_bytes()[:900])

    monkeypatch.setenv("REPBIAS_CACHE", str(tmp_path / "first"))
    report = with_a_worker_killed(client, lambda **how: rbvision.audit("photos", quiet=True, **how))
    monkeypatch.setenv("REPBIAS_CACHE", str(tmp_path / "second"))
    assert_same(report, rbvision.audit("photos", workers=1, quiet=True))
    assert (report.metrics["faces"], report.metrics["unreadable"]) == (16, 1)

    def loads():
        from rbvision.inference.encoder_networks import load_siglip

        return load_siglip.cache_info().misses

    assert max(client.run(loads).values()) == 1


def test_a_scheduler_that_is_absent_empty_or_gone_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    monkeypatch.setattr(cluster, "_FIRST_WORKER_SECONDS", 0.2)
    with socket.socket() as ours:  # bound, so that no other program has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{ours.getsockname()[1]}", "wrong://"):
            with pytest.raises(InputError, match="No Dask scheduler"):
                rbtext.audit(["He left."], scheduler=address)
    with LocalCluster(n_workers=0, **LOOPBACK) as workers:
        with pytest.raises(InputError, match="has no worker"):
            rbtext.audit(["He left."], scheduler=workers.scheduler_address)
        workers.scale(1)
        workers.wait_for_workers(1)
        with pytest.raises(InputError, match="is gone"), open_executor(1, workers.scheduler_address) as (executor, _):
            for number in map_ordered(executor, abs, range(100), 4):
                if number == 1:
                    workers.close()
