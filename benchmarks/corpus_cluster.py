"""Measure how many workers a corpus audit on a Dask cluster can keep busy, from CPU time on one machine.

    python benchmarks/corpus_cluster.py TEXT_DATA [--megabytes 72 168] [--layouts lines.txt chats] [--repeats 3]

The command and the scheduler are one process each, so their CPU time is serial, while the workers' is shared out. Each
corpus is audited at two sizes, and the difference leaves out what does not grow, such as the checks. The workers' time
over that of the busier serial process is the number of workers past which that process is the bottleneck. This is a
bound in the manner of Amdahl's law, and no measured speed-up: it ignores the disk, the network and waiting.

With --unshared the workers do not read, as if they could not see the files.
"""

import argparse
import json
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from corpus_speed import book_paragraphs, new_paragraphs, write_corpus
from distributed import Client, LocalCluster

SHARD_MEGABYTES = 12
LAYOUTS = ("lines.txt", "records.jsonl", "rows.parquet", "tweets", "chats")


def new_tweets(data):
    """Endless labelled tweets, each the start of one and the end of another, so that few are copies."""
    tweets = pd.read_csv(data / "davidson/labeled_data.csv")[["tweet", "class"]].to_numpy().tolist()
    rng = random.Random(0)
    while True:
        (first, label), (second, _) = rng.sample(tweets, 2)
        yield first[: first.rfind(" ", 0, len(first) // 2) + 1] + second[second.find(" ", len(second) // 2) :], label


def write_chats(path, paragraphs, megabytes):
    with path.open("w", encoding="utf-8") as stream:
        while stream.tell() < megabytes * 1e6:
            turns = zip(("user", "assistant"), islice(paragraphs, 2), strict=True)
            stream.write(json.dumps({"messages": [{"role": role, "content": row[0]} for role, row in turns]}) + "\n")


def write_layout(path, data, megabytes):
    """Write the corpus that `path` is named for, and return the audit's options for it."""
    paragraphs = new_paragraphs(book_paragraphs(data))
    if path.suffix == ".parquet":
        write_corpus(lines := path.with_suffix(".jsonl"), paragraphs, megabytes)
        pd.read_json(lines, lines=True).to_parquet(path, row_group_size=10_000)
    elif path.suffix:
        write_corpus(path, paragraphs, megabytes)
    else:
        path.mkdir()
        tweets = new_tweets(data)
        for shard in range(max(1, round(megabytes / SHARD_MEGABYTES))):
            if path.name == "tweets":
                write_corpus(path / f"{shard:03}.csv", tweets, min(megabytes, SHARD_MEGABYTES))
            else:
                write_chats(path / f"{shard:03}.jsonl", paragraphs, min(megabytes, SHARD_MEGABYTES))
    return {"label": "label"} if path.name == "tweets" else {}


def audit_seconds(path, options, unshared):
    import rbtext

    if unshared:
        from rbtext.io import worker_reading

        worker_reading.MAX_WORKER_BYTES = 0
    audit, start = rbtext.audit, time.process_time()
    audit(path, quiet=True, **options)
    return time.process_time() - start


def cpu_seconds(command, client, layout, megabytes, options):
    """The median CPU time of the command, of the scheduler, which runs in this process, and of all the workers."""
    with tempfile.TemporaryDirectory() as folder:
        settings, runs = write_layout(path := Path(folder, layout), options.data, megabytes), []
        settings["scheduler"] = client.scheduler.address
        for _ in range(options.repeats):
            before = 0, time.process_time(), sum(client.run(time.process_time).values())
            own = command.submit(audit_seconds, path, settings, options.unshared).result()
            runs.append(np.subtract((own, time.process_time(), sum(client.run(time.process_time).values())), before))
        return np.median(runs, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--megabytes", type=float, nargs=2, default=(72, 168))
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--unshared", action="store_true")
    options = parser.parse_args()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
        ProcessPoolExecutor(1, get_context("spawn")) as command,
    ):
        cpu_seconds(command, client, "lines.txt", SHARD_MEGABYTES, options)  # every process loads its compiled code
        for layout in options.layouts:
            small, large = (cpu_seconds(command, client, layout, size, options) for size in options.megabytes)
            own, scheduler, workers = 100 * (large - small) / (options.megabytes[1] - options.megabytes[0])
            print(
                f"{layout}: CPU seconds for each further 100 MB: command {own:.2f}, scheduler {scheduler:.2f}, "
                f"workers {workers:.2f}; useful workers {workers / max(own, scheduler):.1f}. "
                f"On {options.megabytes[1]:g} MB in all: {large[0]:.1f}, {large[1]:.1f} and {large[2]:.1f}",
                flush=True,
            )
