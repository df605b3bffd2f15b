"""How often the default commands find a planted bias, and how often they warn of one that is not there.

    python benchmarks/detection.py DATA [--draws 100] [--only faces,parts,shortcuts,tables,corpora]
        [--faces DIR] [--photos DIR]

DATA is the folder of public data sets. --faces takes another face set in place of FairFace: a folder with images/ and
labels.csv (file, gender, age_band). The labels only choose each draw's photos; no audit is given them.
--photos takes other photos to plant shortcuts in: two class folders of 50 or more.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from detection_corpora import corpus_scenarios
from detection_faces import face_scenarios, part_scenarios
from detection_shortcuts import shortcut_scenarios
from detection_tables import table_scenarios


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--only", default="faces,parts,shortcuts,tables,corpora")
    parser.add_argument("--faces", type=Path)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--match", default="", help="Run only the scenarios whose name holds this text.")
    arguments = parser.parse_args()
    faces = arguments.faces or arguments.data / "images/fairface"
    kinds = {
        "faces": partial(face_scenarios, faces),
        "parts": partial(part_scenarios, faces, arguments.data),
        "shortcuts": partial(shortcut_scenarios, arguments.data, arguments.photos),
        "tables": partial(table_scenarios, arguments.data),
        "corpora": partial(corpus_scenarios, arguments.data),
    }
    print("| Data | Scenario | Found | False alarms |\n|---|---|---|---|")
    for kind in arguments.only.split(","):
        for number, scenario in enumerate(kinds[kind]()):
            if arguments.match not in scenario.name:
                continue
            hits = sum(scenario.trial(np.random.default_rng([number, seed])) for seed in range(arguments.draws))
            cells = f"{hits} of {arguments.draws}", ""
            print(
                f"| {kind} | {scenario.name} | {' | '.join(cells if scenario.has_bias else cells[::-1])} |", flush=True
            )


if __name__ == "__main__":
    main()
