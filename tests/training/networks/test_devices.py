from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import torch

from builders.networks import spectra
from msimg_cli.training.networks import devices
from msimg_cli.training.networks.learner import NetworkLearner


def test_folds_that_run_at_once_hold_different_gpus(tmp_path):
    together = Barrier(3, timeout=30)

    def fold(_):
        with devices.free_gpu(["a", "b", "c"], tmp_path) as index:
            together.wait()
            return index

    with ThreadPoolExecutor(3) as pool:
        assert [sorted(pool.map(fold, range(3))) for _ in range(2)] == [[0, 1, 2]] * 2


def test_a_fold_waits_until_a_gpu_is_free(tmp_path):
    def fold():
        with devices.free_gpu(["a"], tmp_path) as index:
            return index

    with ThreadPoolExecutor(1) as pool:
        with devices.free_gpu(["a"], tmp_path):
            waiting = pool.submit(fold)
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
        assert waiting.result() == 0


def test_there_is_a_worker_for_each_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    assert NetworkLearner("resnet50").fold_workers(spectra(tmp_path / "d")) == ("processes", 4)
    assert devices.gpu_count("cpu") == 0


def test_cuda_without_a_device_is_one_line(msimg, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    arguments = "train", spectra(tmp_path / "d").path, "-o", tmp_path / "m", "--backbone", "lecun"
    (line,) = msimg(*arguments, "--device", "cuda", status=1).err.splitlines()
    assert "torch finds no CUDA device" in line
    assert [path.name for path in tmp_path.iterdir()] == ["d"]
