"""From mzML to probabilities with pymzml, SciPy and eager torch: MODEL OUTPUT.npy FILE..."""

import json
import sys
from pathlib import Path

import numpy as np
import pymzml
import torch
from plain_torch import resnet50
from safetensors.torch import load_file
from scipy.sparse import coo_array


def read_run(path, axes):
    rows, columns, values = [], [], []
    for scan in pymzml.run.Reader(path):
        if scan.ms_level == 1:
            mz, intensity = scan.mz, scan.i
            inside = (mz >= axes["mz_min"]) & (mz < axes["mz_max"])
            row = round((60 * scan.scan_time_in_minutes() - axes["rt_min_s"]) / axes["row_period_s"])
            columns.append(np.floor((mz[inside] - axes["mz_min"]) / axes["bin_size_da"]).astype(np.int32))
            values.append(intensity[inside].astype(np.float32))
            rows.append(np.full(len(values[-1]), row, np.int32))
    places = np.concatenate(rows), np.concatenate(columns)
    return coo_array((np.concatenate(values), places), (axes["n_rows"], axes["n_bins"])).tocsr()


def cut(run, centers, size):
    patches = np.zeros((len(centers), size, size), np.float32)
    for patch, (top, left) in zip(patches, np.array(centers) - size // 2, strict=True):
        part = run[max(top, 0) : top + size, max(left, 0) : left + size].toarray()
        patch[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return np.clip(patches / np.float32(np.percentile(run.data, 99.9)), 0, 1)


def load_network(folder, config):
    (member,) = config["members"]
    network = resnet50(member["classifier"]["shape"][0], len(config["classes"]))
    weights = load_file(folder / member["weights"]).items()
    network.load_state_dict({name.removeprefix("trunk.").replace("head", "fc"): w for name, w in weights})
    return network.eval()


def main(folder, output, *files):
    config = json.loads(Path(folder, "config.json").read_bytes())
    network, patches = load_network(Path(folder), config), config["members"][0]["preparation"]["settings"]
    answers = []
    with torch.inference_mode():
        for file in files:
            tensor = cut(read_run(file, config["binning"]), patches["centers"], patches["patch_size"])
            answers.append(network(torch.from_numpy(tensor)[None]).softmax(dim=1)[0].numpy())
    np.save(output, answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
