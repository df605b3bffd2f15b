"""The time and the peak memory of a whole process."""

import subprocess
import sys
from typing import NamedTuple

# A child inherits its parent's peak, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def measure(*command):
    output = subprocess.check_output([sys.executable, "-c", _WATCHER, *map(str, command)], text=True)
    return Cost(*map(float, output.split()))
