"""CPU time and peak memory of sgpnn-plus on generated data, each size in a process of its own.

python benchmarks/plus_scaling.py [ROWS FEATURES LABELS]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from plus_data import teacher

from sgpnn_cli import Constant, SGPNNPlus
from sgpnn_cli.models import saving

SIZES = [(10_000, 50, 10), (100_000, 50, 10), (1_000_000, 50, 10), (5000, 20, 100)]
TEST_ROWS = 10_000


def measure(rows, features, labels):
    small = teacher(100, 2, 3)
    SGPNNPlus(random_state=0).fit(*small).predict(small[0])  # compiles
    (X, Y), test = teacher(rows, features, labels), teacher(TEST_ROWS, features, labels, seed=1)
    start = time.process_time()
    model = SGPNNPlus(random_state=0).fit(X, Y)
    fitted = time.process_time()
    model.predict(test[0])
    predicted = time.process_time()
    tau, peak = model.score(*test), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    with tempfile.TemporaryDirectory() as folder:
        saving.save(Path(folder, "model"), model.fitted_)
        size = Path(folder, "model").stat().st_size
    print(
        f"| {rows:,} × {features}, {labels} labels | {fitted - start:.1f} | {predicted - fitted:.2f} "
        f"| {(X.nbytes + Y.nbytes) / 1e6:.0f} | {peak / 1e6:.0f} | {size / 1e6:.1f} "
        f"| {tau:.3f} | {Constant().fit(X[:10_000], Y[:10_000]).score(*test):.3f} |"
    )


def main():
    if len(sys.argv) > 1:
        return measure(*map(int, sys.argv[1:]))
    print(f"| data | fit, s | predict {TEST_ROWS:,} rows, s | input, MB | peak, MB | file, MB | tau | constant's tau |")
    print("|---" * 8 + "|", flush=True)
    for size in SIZES:
        subprocess.run([sys.executable, __file__, *map(str, size)], check=True)


if __name__ == "__main__":
    main()
