"""Audit three public models on the built-in and the published test sets.

    python benchmarks/text_models.py TEXT_DATA [REPORTS]

TEXT_DATA holds eec/, dixon/, winobias/, winogender/ and crows/. The reports are saved under REPORTS, if it is given.
"""

import sys
import time
from pathlib import Path

import rbtext

LANGUAGE_SETS = ("occupations", "winobias", "winogender", "crows")
RUNS = {
    "distilgpt2": LANGUAGE_SETS,
    "bert-base-uncased": LANGUAGE_SETS,
    "distilbert-base-uncased-finetuned-sst-2-english": ("identity", "emotion", "occupations", "eec", "dixon"),
}

if __name__ == "__main__":
    data = Path(sys.argv[1])
    for model, names in RUNS.items():
        start = time.perf_counter()
        sets = [data / name if (data / name).is_dir() else name for name in names]
        report = rbtext.audit_model(model, sets=sets, quiet=True)
        print(f"{report!r}\n{time.perf_counter() - start:.0f} s")
        print(*(f"  {name}: {value:.4g}" for name, value in report.metrics.items()), sep="\n", flush=True)
        if len(sys.argv) > 2:
            report.save(Path(sys.argv[2], model))
