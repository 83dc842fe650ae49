"""A stand-in for a Hugging Face hub on loopback: the routes that creating, committing and downloading use."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

TOKEN = "hf_token_of_the_stand_in"
_REPO = r"([^/]+/[^/]+)"


@dataclass
class Repo:
    private: bool
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    refs: dict[str, str] = field(default_factory=dict)

    @property
    def files(self):
        return self.commits.get(self.refs.get("main"), {})

    def commit(self, files, branch="main"):
        name = hashlib.sha1(repr((len(self.commits), sorted(files.items()))).encode()).hexdigest()
        self.commits[name], self.refs[branch] = dict(files), name
        return name


class RefusalError(Exception):
    """Its arguments are the status and the hub's error code."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, (content, headers) = 200, self.server.route(self, body)
        except RefusalError as refusal:
            status, code = refusal.args
            content, headers = {"error": code}, {"X-Error-Code": code}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = answer


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.requests = []
        self.received = b""  # every uploaded file
        self.garble = {}  # a file's name, and the function that its content passes through on the way out
        self.xet_status = None  # if set, ONNX files are said to be on Xet, whose store answers with it
        self.agents = set()
        self._large = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def add(self, name, files, private=False):
        return self.repos.setdefault(name, Repo(private)).commit(files)

    def route(self, request, body):
        path = urlsplit(request.path).path
        self.requests.append(f"{request.command} {path}")
        if match := re.fullmatch(r"/large/(\w+)", path):
            self._large[match[1]] = body
            return {}, {}
        self.agents.add(request.headers.get("User-Agent"))
        if path == "/xet-token":
            facts = {"casUrl": f"{self.url}/xet", "accessToken": "token", "exp": 2**32}
            names = "X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration"
            return facts, dict(zip(names, facts.values(), strict=True))
        if path.startswith("/xet/"):
            raise RefusalError(self.xet_status, "Xet")
        trusted = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        if request.command == "POST" and not trusted:
            raise RefusalError(401, "Unauthorized")
        if path == "/api/validate-yaml":
            return {}, {}
        if path == "/api/repos/create":
            return self._create(json.loads(body)), {}
        for pattern, action in (
            (rf"/api/models/{_REPO}/preupload/([^/]+)", self._preupload),
            (rf"/api/models/{_REPO}/commit/([^/]+)", self._commit),
            (rf"/api/models/{_REPO}/branch/([^/]+)", self._branch),
            (rf"/api/models/{_REPO}(?:/revision/([^/]+))?", self._info),
            (rf"/{_REPO}\.git/info/lfs/objects/(batch)", self._batch),
            (rf"/{_REPO}/resolve/([^/]+)/(.+)", self._file),
        ):
            if match := re.fullmatch(pattern, path):
                name, *rest = (unquote(part or "main") for part in match.groups())
                if name not in self.repos or (self.repos[name].private and not trusted):
                    raise RefusalError(404, "RepoNotFound")
                return action(name, body, *rest)
        raise RefusalError(404, "NoRoute")

    def _create(self, asked):
        name = f"{asked['organization']}/{asked['name']}"
        if name in self.repos:
            raise RefusalError(409, "Conflict")
        self.add(name, {".gitattributes": b""}, asked.get("private") or asked.get("visibility") == "private")
        return {"url": f"{self.url}/{name}"}

    def _at(self, name, revision):
        repo = self.repos[name]
        commit = repo.refs.get(revision, revision)
        if commit not in repo.commits:
            raise RefusalError(404, "RevisionNotFound")
        return commit, repo.commits[commit]

    def _info(self, name, _, revision):
        commit, files = self._at(name, revision)
        siblings = [{"rfilename": file} for file in files]
        return {"id": name, "sha": commit, "private": self.repos[name].private, "siblings": siblings}, {}

    def _branch(self, name, _, branch):
        refs = self.repos[name].refs
        refs.setdefault(branch, refs["main"])
        return {}, {}

    def _preupload(self, name, body, revision):
        self._at(name, revision)
        paths = [file["path"] for file in json.loads(body)["files"]]
        modes = {path: "lfs" if path.endswith((".onnx", ".safetensors")) else "regular" for path in paths}
        return {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]}, {}

    def _batch(self, name, body, _):
        objects = json.loads(body)["objects"]
        uploads = [{**o, "actions": {"upload": {"href": f"{self.url}/large/{o['oid']}"}}} for o in objects]
        return {"transfer": "basic", "objects": uploads}, {}

    def _commit(self, name, body, revision):
        files = dict(self._at(name, revision)[1])
        for line in map(json.loads, body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "deletedFile":
                del files[value["path"]]
            elif key != "header":
                content = (
                    self._large[value["oid"]] if key == "lfsFile" else base64.b64decode(value["content"])
                )
                files[value["path"]] = content
                self.received += content
        commit = self.repos[name].commit(files, revision)
        return {"commitUrl": f"{self.url}/{name}/commit/{commit}", "commitOid": commit}, {}

    def _file(self, name, _, revision, file):
        commit, files = self._at(name, revision)
        if file not in files:
            raise RefusalError(404, "EntryNotFound")
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha256(files[file]).hexdigest()}"'}
        if self.xet_status and file.endswith(".onnx"):
            headers |= {"X-Xet-Hash": "ab" * 32, "X-Xet-Refresh-Route": f"{self.url}/xet-token"}
        return self.garble.get(file, bytes)(files[file]), headers


@contextmanager
def hub_in_use(home):
    """A running stand-in, to which this process and its children send all that is meant for a hub."""
    hub = Hub()
    variables = {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": home,
        "HF_HUB_CACHE": home / "hub",
        "HF_TOKEN": TOKEN,
        "HF_TOKEN_PATH": home / "token",
        "HF_HUB_DISABLE_XET": 1,
        "HF_HUB_DISABLE_TELEMETRY": 1,
        "HF_HUB_OFFLINE": 0,
        "NO_PROXY": "127.0.0.1",
    }
    read_at_import = {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_OFFLINE": False,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MSIMG_CATALOGUE", raising=False)
        for name, value in variables.items():
            patch.setenv(name, str(value))
        for name, value in read_at_import.items():
            patch.setattr(constants, name, value)
        try:
            yield hub
        finally:
            hub.stop()
