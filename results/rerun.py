"""Run shipped specs again, and copy their tables to results/reference/. Usage: python results/rerun.py [SPEC...]"""

import shutil
import subprocess
import sys
from pathlib import Path

RESULTS = Path(__file__).resolve().parent
WITH_SEARCH_TABLE = {"table4"}
NOT_KEPT = shutil.ignore_patterns("jobs", "previous-*", "predictions.*")

for name in sys.argv[1:] or sorted(path.stem for path in RESULTS.parent.glob("experiments/*.yaml")):
    command = "cv" if name in WITH_SEARCH_TABLE else "compare"
    subprocess.run([sys.executable, "-m", "sgpnn_cli", command, name], cwd=RESULTS.parent, check=True)
    shutil.rmtree(RESULTS / "reference" / name, ignore_errors=True)
    shutil.copytree(RESULTS / name, RESULTS / "reference" / name, ignore=NOT_KEPT)
