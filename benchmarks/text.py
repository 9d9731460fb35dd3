"""Sentence models on headlines: tau by three folds, twice, and the time to read the file beside the library's own.

It needs text/headlines.csv under SGPNN_DATA, and downloads the models. Run with OMP_NUM_THREADS=1:
python benchmarks/text.py
"""

import os
import time
import warnings
from pathlib import Path

import pandas as pd
from sentence_transformers import SentenceTransformer

from sgpnn_cli import compare, read
from sgpnn_cli.reading.features.sentences import DEFAULT_MODEL, sentence_model

HEADLINES = pd.read_csv(Path(os.environ["SGPNN_DATA"], "text", "headlines.csv"))
EMOTIONS = list(HEADLINES.columns.drop("text"))
MODELS = (
    DEFAULT_MODEL,
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    "ibm-granite/granite-embedding-107m-multilingual",
    "sentence-transformers/all-MiniLM-L6-v2",
)


def tau(data):
    return compare(data, ["sgpnn-plus"], folds=3, repeats=2).summary.set_index("method")["tau"]["sgpnn-plus"]


def measured(name):
    library = SentenceTransformer(name).float()
    library.encode("a first call is slow")
    sentence_model(name)  # loading is left out on both sides
    start = time.process_time()
    library.encode(HEADLINES["text"].tolist())
    middle = time.process_time()
    data = read(HEADLINES, scores=EMOTIONS, text="text", text_model=name)
    end = time.process_time()
    return f"{name}: tau {tau(data):.3f}, read in {end - middle:.1f} s, the library alone {middle - start:.1f} s"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"without the text: tau {tau(read(HEADLINES, scores=EMOTIONS)):.3f}")
    for model in MODELS:
        print(measured(model), flush=True)
