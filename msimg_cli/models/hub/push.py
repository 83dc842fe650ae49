"""Uploading what may be published of a model folder, as one commit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors

from msimg_cli.models.hub import client
from msimg_cli.models.hub.address import SCHEME, Address
from msimg_cli.models.hub.catalogue import CatalogueEntry, read_catalogue
from msimg_cli.models.hub.pull import pull_model
from msimg_cli.models.hub.resolve import resolve_entry, resolve_model
from msimg_cli.models.model import CONFIG, MODEL_FOLDER, Model
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError


@dataclass(frozen=True)
class Publication:
    files: dict[str, Path | bytes]
    config_sha256: str
    holds_samples: bool


@dataclass(frozen=True)
class PushSettings:
    publication_of: Callable[[Model], Publication]  # decides what may leave the lab
    public: bool = False
    with_samples: bool = False  # consent to upload a model that holds training samples
    dry_run: bool = False


def _existing(api: hub.HfApi, repo: str, public: bool) -> hub.ModelInfo | None:
    """Create the repository, or describe the one that is there."""
    try:
        api.create_repo(repo, private=not public)
    except errors.HfHubHTTPError as refusal:  # a token may be able to write a repository, but not create it
        try:
            return api.model_info(repo)
        except errors.RepositoryNotFoundError:
            raise refusal from None
    return None


def _names(info: hub.ModelInfo | None) -> set[str]:
    return {file.rfilename for file in info.siblings or ()} if info else set()


def _check_target(info: hub.ModelInfo, address: Address, public: bool) -> None:
    if not info.private and not public:
        raise MsimgError(f"{address}: this repository is public; add --public to publish the model there")
    if info.private and public:
        console.warn(f"{address}: this repository is private, and stays so until you change it on the hub")
    if CONFIG in _names(info):
        config = client.download(Address(address.repo, info.sha), CONFIG)
        if not MODEL_FOLDER.holds(config.parent):
            raise MsimgError(f"{address}: holds a model that is not msimg's; choose another repository")


def _commit(publication: Publication, address: Address, public: bool) -> Address:
    api = hub.HfApi()
    with client.talking_to(address):
        info = _existing(api, address.repo, public)
        if info:
            _check_target(info, address, public)
        if address.revision:
            api.create_branch(address.repo, branch=address.revision, exist_ok=True)
            info = api.model_info(address.repo, revision=address.revision)
        earlier = _names(info) if CONFIG in _names(info) else set()
        stale = [
            hub.CommitOperationDelete(name)
            for name in sorted(earlier - set(publication.files))
            if Path(name).parts[0] in MODEL_FOLDER.entries
        ]
        added = [hub.CommitOperationAdd(name, content) for name, content in publication.files.items()]
        commit = api.create_commit(
            address.repo, [*stale, *added], commit_message="Upload an msimg model", revision=address.revision
        )
    if client.cached(address, CONFIG):  # or this machine would go on answering with the model just replaced
        pull_model(address, refresh=True)
    return Address(address.repo, commit.oid)


def _checked(folder: Path, settings: PushSettings) -> Publication:
    publication = settings.publication_of(Model.open(folder))
    if publication.holds_samples and not settings.with_samples:
        raise MsimgError(
            f"{folder}: not published, because it holds training samples that any reader could recover, "
            "as an SVM's support vectors are; train another kind of model, or add --with-samples"
        )
    return publication


def _targets(model: str, destination: str) -> list[tuple[CatalogueEntry, Path, Address]]:
    destination = SCHEME + destination.removeprefix(SCHEME)
    if not (model.endswith(".toml") and Path(model).is_file()):
        address = Address.parse(destination)
        return [(CatalogueEntry(address.repo.partition("/")[2].lower()), resolve_model(model), address)]
    local = [entry for entry in read_catalogue(Path(model)).values() if entry.source and not entry.on_hub]
    if not local or "/" in destination.removeprefix(SCHEME).rstrip("/"):
        raise MsimgError(
            f"{model}: a catalogue of local folders is pushed to an organisation, as in hf://org"
        )
    return [(e, resolve_entry(e), Address.parse(f"{destination.rstrip('/')}/{e.name}")) for e in local]


def push_models(model: str, destination: str, settings: PushSettings) -> Iterator[CatalogueEntry]:
    """Publish a model, or each of a catalogue file, and yield the entry that pins each new commit."""
    checked = [(entry, _checked(folder, settings), to) for entry, folder, to in _targets(model, destination)]
    for entry, publication, address in checked:
        verb = "would upload" if settings.dry_run else "uploading"
        console.note(f"{verb} to {address}: {', '.join(publication.files)}")
        if not settings.dry_run:
            commit = _commit(publication, address, settings.public)
            yield replace(entry, source=str(commit), sha256=publication.config_sha256)
