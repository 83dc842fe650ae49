"""A wide table to one matrix, with Arrow's CSV reader on all cores: TABLE OUTPUT."""

import sys

import numpy as np
from pyarrow import csv, float32

path, output = sys.argv[1:]
with open(path, encoding="utf-8") as file:  # noqa: PTH123
    names = file.readline().rstrip().split(",")[2:]
# With the default blocks of 1 MB, a table this wide takes several times as long.
table = csv.read_csv(
    path,
    csv.ReadOptions(block_size=1 << 25),
    convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, float32())),
)
matrix = np.concatenate([batch.to_tensor().to_numpy() for batch in table.select(names).to_batches()])
np.savez(output, matrix=matrix, labels=table["label"].to_pylist(), mz=np.array(names, float))
