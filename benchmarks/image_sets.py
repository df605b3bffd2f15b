"""Compare the four domains of PACS, and then random halves of each domain, which should not differ.

python benchmarks/image_sets.py PACS
"""

import sys
from pathlib import Path

import numpy as np

import rbvision

if __name__ == "__main__":
    domains = sorted(path for path in Path(sys.argv[1]).iterdir() if path.is_dir())
    report = rbvision.compare(domains, quiet=True)
    print(*(f"{name}: {value:.3f}" for name, value in report.metrics.items()), sep="\n")
    halves = []
    for domain in domains:
        for seed in range(10):
            paths = list(np.random.default_rng(seed).permutation(sorted(domain.glob("*/*"))))
            halves.append(rbvision.compare([paths[::2], paths[1::2]], thumbnails=False, seed=seed, quiet=True))
    warnings = [finding.check for half in halves for finding in half.findings if finding.severity != "info"]
    accuracy = np.mean([half.metrics["name_that_dataset_accuracy"] for half in halves])
    print(f"{len(halves)} pairs of halves: accuracy {accuracy:.3f}, warnings {warnings}")
