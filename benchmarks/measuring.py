"""Running `sgpnn` as a whole process, for the benchmarks that time commands."""

import os
import subprocess
import sys
from dataclasses import dataclass

SGPNN = [sys.executable, "-m", "sgpnn_cli"]

# On Linux a process inherits its parent's peak memory, so a small one stands between the benchmark and the command.
_STARTER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass
class Cost:
    """`megabytes` is the peak of the largest single process."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command, cwd, **environment):
    command = list(map(str, command))
    starter = [sys.executable, "-S", "-c", _STARTER, *command]
    done = subprocess.run(starter, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(command)}\n{done.stderr[-2000:]}")
    return Cost(*map(float, done.stdout.split()))
