"""A wide table to one matrix, with Polars on all cores, which is quicker than Arrow here: TABLE OUTPUT."""

import sys
from pathlib import Path

import numpy as np
import polars

path, output = sys.argv[1:]
with Path(path).open(encoding="utf-8") as file:
    names = file.readline().rstrip().split(",")
types = dict.fromkeys(names[:2], polars.String) | dict.fromkeys(names[2:], polars.Float32)
table = polars.read_csv(path, schema=types)
matrix = table[:, 2:].to_numpy()
np.savez(output, matrix=matrix, labels=table["label"].to_list(), mz=np.array(names[2:], float))
