"""Every way of storing an array that the mzML vocabulary names."""

import struct
import zlib

import numpy as np
import pynumpress
import zstandard

NUMBER_TYPES = {
    "<f4": ("MS:1000521", "32-bit float"),
    "<f8": ("MS:1000523", "64-bit float"),
    "<i4": ("MS:1000519", "32-bit integer"),
    "<i8": ("MS:1000522", "64-bit integer"),
}
_NONE, _ZLIB = ("MS:1000576", "no compression"), ("MS:1000574", "zlib compression")
_NUMPRESS = {
    "linear": ("linear prediction", 1002312, 1002746, 1003783),
    "pic": ("positive integer", 1002313, 1002747, 1003784),
    "slof": ("short logged float", 1002314, 1002748, 1003785),
}

# The name lists the steps; what follows a slash only changes the terms.
CODECS = {
    "none": [_NONE],
    "zlib": [_ZLIB],
    "zlib/truncated": [("MS:1003088", "truncation and zlib compression")],
    "delta+zlib": [("MS:1003089", "truncation, delta prediction and zlib compression")],
    "extrapolation+zlib": [("MS:1003090", "truncation, linear prediction and zlib compression")],
    "zstd": [("MS:1003780", "zstd compression")],
    "shuffle+zstd": [("MS:1003781", "byte-shuffled zstd compression")],
    "dictionary+zstd": [("MS:1003782", "dictionary-encoded zstd compression")],
}
for _method, (_words, _alone, _with_zlib, _with_zstd) in _NUMPRESS.items():
    _term = (f"MS:{_alone}", f"MS-Numpress {_words} compression")
    CODECS |= {
        _method: [_term],
        f"{_method}/tagged none": [_NONE, _term],
        f"{_method}+zlib": [(f"MS:{_with_zlib}", f"{_term[1]} followed by zlib compression")],
        f"{_method}+zlib/two terms": [_term, _ZLIB],
        f"{_method}+zstd": [(f"MS:{_with_zstd}", f"{_term[1]} followed by zstd compression")],
    }


def _shuffled(values):
    return values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


def _dictionary(values):
    distinct, indices = np.unique(values, return_inverse=True)
    indices = indices.astype("<u1" if len(distinct) < 256 else "<u2")
    return struct.pack("<QQ", 16 + distinct.nbytes, len(distinct)) + _shuffled(distinct) + _shuffled(indices)


def _delta(values):
    return np.concatenate([values[:2], np.diff(values)[1:] + values[:1]]).tobytes()


def _extrapolation(values):
    return np.concatenate([values[:2], np.diff(values, 2) + values[1:2]]).tobytes()


def _numpress(method, *scale):
    def encode(values):
        if not len(values):
            return struct.pack(">d", *scale) if scale else b""
        return bytes(getattr(pynumpress, f"encode_{method}")(values.astype(float), *scale))

    return encode


_STEPS = {
    "none": bytes,
    "zlib": lambda data: zlib.compress(data, 1),
    "zstd": lambda data: zstandard.compress(bytes(data)),
    "shuffle": _shuffled,
    "dictionary": _dictionary,
    "delta": _delta,
    "extrapolation": _extrapolation,
    "linear": _numpress("linear", 1024.0),
    "pic": _numpress("pic"),
    "slof": _numpress("slof", 4000.0),
}


def encode(values, dtype, codec):
    data = np.ascontiguousarray(values, dtype)
    for step in codec.partition("/")[0].split("+"):
        data = _STEPS[step](data)
    return data
