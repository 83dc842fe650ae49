"""config.json holds the hashes of a model's other files. A published one also holds its own."""

import hashlib
import json

from msimg_cli.system.json_files import Json

_KEY = "seal"


def _hash(config: Json) -> str:
    rest = {key: value for key, value in config.items() if key != _KEY}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def sealed(config: Json) -> Json:
    return {**config, _KEY: _hash(config)}


def is_sealed(config: object) -> bool:
    return isinstance(config, dict) and _KEY in config


def seal_holds(config: Json) -> bool:
    return config[_KEY] == _hash(config)
