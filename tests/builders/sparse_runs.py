"""Random dense runs with the shapes that break sparse code: edges, ties, empty rows, odd sizes."""

import numpy as np
from hypothesis import strategies as st

shapes = st.tuples(st.integers(1, 140), st.integers(1, 200))


def random_run(shape, seed):
    rng = np.random.default_rng(seed)
    fill = rng.choice([0.002, 0.03, 0.3, 1.0])
    heights = rng.integers(1, 4, shape) if rng.random() < 0.3 else rng.lognormal(5, 2, shape)
    dense = heights * (rng.random(shape) < fill) * (rng.random((shape[0], 1)) < 0.8)
    dense[tuple(rng.choice([0, -1], 2))] = 7
    return dense.astype(np.float32)


dense_runs = st.builds(random_run, shapes, st.integers(0, 10_000))
