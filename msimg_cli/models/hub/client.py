"""huggingface-hub's calls, with its failures as one line and its downloads checked."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants, errors

from msimg_cli.models.hub.address import Address
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError

_LOG_IN = "set HF_TOKEN or run `hf auth login`"
_DAY_S = 24 * 3600

# The variable is for Xet, which transfers large files. The constant was read from it at import.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
constants.HF_HUB_DISABLE_TELEMETRY = True
# People set a huge timeout to mean none, and one of over 24 days overflows in the HTTP library.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY_S)
constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _DAY_S)


class UnreachableError(MsimgError):
    """The hub gave no answer, which says nothing about the model."""


def _explain(failure: Exception, address: Address) -> MsimgError | None:
    if isinstance(failure, errors.RevisionNotFoundError):
        return MsimgError(f"{address}: no such revision; check the branch, tag or commit after the @")
    if isinstance(failure, errors.RepositoryNotFoundError):
        return MsimgError(
            f"{address}: no such repository, or you have no access; if it is private, {_LOG_IN}"
        )
    if isinstance(failure, errors.RemoteEntryNotFoundError):
        name = failure.response.url.path.rpartition("/")[2]
        return MsimgError(
            f"{address}: has no {name}, so it is not a whole model; `msimg zoo push` uploads one"
        )
    if isinstance(failure, errors.HFValidationError):
        return MsimgError(f"{address}: {failure}")
    if isinstance(failure, errors.HfHubHTTPError):
        status = failure.response.status_code
        if status in (401, 403):
            return MsimgError(f"{address}: the hub refuses access (HTTP {status}); {_LOG_IN}")
        kind = UnreachableError if status >= 500 or status == 429 else MsimgError
        return kind(f"{address}: the hub answers HTTP {status} ({failure.server_message or 'no reason'})")
    if isinstance(failure, errors.OfflineModeIsEnabled):
        return UnreachableError(f"{address}: needs the hub, and HF_HUB_OFFLINE is set; unset it")
    if isinstance(failure, errors.HTTPError | errors.LocalEntryNotFoundError | errors.FileMetadataError):
        return UnreachableError(
            f"{address}: no hub answers at {constants.ENDPOINT} ({type(failure).__name__}); "
            "check the network and HF_ENDPOINT, or copy a folder from `msimg zoo pull -o`"
        )
    is_local = isinstance(failure, OSError) and failure.errno is not None  # such as a full disk
    if isinstance(failure, RuntimeError | OSError | errors.XetDownloadError) and not is_local:  # Xet's kinds
        cause = re.sub(r"\?\S*", "", " ".join(str(failure).split()))[:150]  # a signed URL is a secret
        remedy = _LOG_IN if isinstance(failure, PermissionError) else "try again, or set HF_HUB_DISABLE_XET=1"
        return UnreachableError(f"{address}: the transfer from or to the hub failed ({cause}); {remedy}")
    return None


@contextmanager
def talking_to(address: Address) -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)  # it reports each retry, and the failure is told below
    try:
        yield
    except Exception as failure:
        explained = _explain(failure, address)
        if explained is None:
            raise
        raise explained from failure
    finally:
        logger.setLevel(level)


def commit_of(address: Address, name: str) -> str:
    """The commit that `address` means now. It asks once, where a download would retry for half a minute."""
    with talking_to(address):
        url = hub.hf_hub_url(address.repo, name, revision=address.revision)
        commit = hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).commit_hash
        if not commit or not commit.isalnum():
            raise errors.FileMetadataError
    return commit


def cached(address: Address, name: str) -> Path | None:
    path = hub.try_to_load_from_cache(address.repo, name, revision=address.revision)
    return Path(path) if isinstance(path, str) else None


def download(address: Address, name: str, again: bool = False) -> Path:
    with talking_to(address):
        return Path(hub.hf_hub_download(address.repo, name, revision=address.revision, force_download=again))


def download_if_present(address: Address, name: str) -> None:
    with talking_to(address), suppress(errors.RemoteEntryNotFoundError):
        hub.hf_hub_download(address.repo, name, revision=address.revision)


def fetch(address: Address, name: str, is_intact: Callable[[Path], bool]) -> Path:
    """One file of a commit, from the cache if it is intact there. A damaged download is not kept."""
    path = cached(address, name)
    if path and is_intact(path):
        return path
    commit_of(address, name)
    console.note(f"downloading {name} from {address}")
    path = download(address, name)
    if not is_intact(path):  # the cache may have supplied a damaged copy
        path = download(address, name, again=True)
        if not is_intact(path):
            for copy in (path.resolve(), path):
                copy.unlink(missing_ok=True)
            raise MsimgError(
                f"{address}: {name} does not match its hash, so it is corrupt or was changed on the hub; "
                "try again, or have the model pushed again"
            )
    return path
