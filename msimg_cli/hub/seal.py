"""config.json holds the hashes of a model's other files. A published one also holds its own."""

import hashlib
import json

from msimg_cli.storage import Json

_KEY = "seal"


def _hash(config: Json) -> str:
    rest = {key: value for key, value in config.items() if key != _KEY}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def sealed(config: Json) -> Json:
    return {**config, _KEY: _hash(config)}


def seal_is_broken(config: Json) -> bool:
    return _KEY in config and config[_KEY] != _hash(config)
