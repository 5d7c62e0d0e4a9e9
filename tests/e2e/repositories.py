"""Small wheels, projects, package indexes and conda channels, made on the spot."""

import base64
import hashlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import tar_of, zip_of


def wheel_name(name, version):
    return f"{name}-{version}-py3-none-any.whl"


def wheel(name, version, requires=(), files=None, extras=(), script=None, python=None):
    """By default it holds one module, `name`, whose VERSION is the wheel's."""
    info = f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += [f"Provides-Extra: {extra}" for extra in extras]
    headers += [f"Requires-Dist: {requirement}" for requirement in requires]
    headers += [f"Requires-Python: {python}"] if python else []
    entries = dict(files or {f"{name}.py": f"VERSION = {version!r}\n"})
    entries[f"{info}/METADATA"] = "\n".join(headers) + "\n"
    entries[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    if script:
        entries[f"{info}/entry_points.txt"] = f"[console_scripts]\n{script}\n"
    entries[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*entries, f"{info}/RECORD"])
    return zip_of(entries)


# A build backend that needs nothing from an index. It records $FLAVOUR as a compiler would CFLAGS.
BACKEND = """
import glob, os, tomllib, zipfile

def build(folder, files):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    name, version = project["name"], project["version"]
    info = f"{name}-{version}.dist-info"
    files[f"{name}_build.py"] = f"FLAVOUR = {os.environ.get('FLAVOUR')!r}"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += [f"Requires-Dist: {each}" for each in project["dependencies"]]
    files[f"{info}/METADATA"] = "\\n".join(headers) + "\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/entry_points.txt"] = f"[console_scripts]\\n{name}-cli = {name}:main\\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{info}/RECORD"])
    wheel = f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, wheel), "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return wheel

def build_wheel(folder, config_settings=None, metadata_directory=None):
    return build(folder, {path[4:]: open(path).read() for path in glob.glob("src/*.py")})

def build_editable(folder, config_settings=None, metadata_directory=None):
    return build(folder, {f"{abs(hash(os.getcwd()))}.pth": os.path.abspath("src")})
"""


def project(name, says, dependencies=(), version="0.1", under=""):
    """The files of a project whose module, in src/, has SAYS, and whose `NAME-cli` prints it."""
    files = {
        "pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\n'
        f"dependencies = {json.dumps(list(dependencies))}\n"
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        f"src/{name}.py": f"SAYS = {says!r}\ndef main():\n    print(SAYS)\n",
    }
    return {under + path: content for path, content in files.items()}


class Site:
    """Serves `files` on loopback, and notes each request. While `open` is clear, requests
    whose path starts with `hold` wait."""

    def __init__(self, login=None, certificate=None):
        self.files, self.requests, self.login, self.hold = {}, [], login, "/"
        self.asked = threading.Condition()
        self.open = threading.Event()
        self.open.set()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.answer(self)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # Tests kill clients in mid-request.
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.address}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        with self.asked:
            self.requests.append(request.path)
            self.asked.notify_all()
        if request.path.startswith(self.hold):
            self.open.wait()
        body = self.files.get(request.path.split("?")[0])
        status = 404 if body is None else 200
        expected = self.login and "Basic " + base64.b64encode(self.login.encode()).decode()
        if expected and request.headers["Authorization"] != expected:
            status, body = 401, None
        request.send_response(status)
        request.send_header("Content-Length", str(len(body or b"")))
        page = request.path.endswith("/")
        request.send_header("Content-Type", "text/html" if page else "application/octet-stream")
        # As real indexes allow, so that an installer's stale memory shows.
        request.send_header("Cache-Control", "max-age=600")
        request.end_headers()
        if request.command == "GET":
            request.wfile.write(body or b"")

    def wait_for_request(self, start="/"):
        with self.asked:
            assert self.asked.wait_for(lambda: any(p.startswith(start) for p in self.requests), 60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.open.set()
        self.server.shutdown()
        self.server.server_close()


class Index(Site):
    """A Python package index."""

    def publish(self, name, version, **details):
        return self.publish_file(name, wheel_name(name, version), wheel(name, version, **details))

    def publish_source(self, name, version):
        files = project(name, version, version=version, under=f"{name}-{version}/")
        return self.publish_file(name, f"{name}-{version}.tar.gz", tar_of(files))

    def publish_file(self, name, file, data):
        digest = hashlib.sha256(data).hexdigest()
        self.files[f"/files/{file}"] = data
        link = f'<a href="/files/{file}#sha256={digest}">{file}</a>\n'.encode()
        self.files[f"/{name}/"] = self.files.get(f"/{name}/", b"<!DOCTYPE html>\n") + link
        return digest


class Channel(Site):
    """A conda channel of packages for any platform."""

    def __init__(self, login=None):
        super().__init__(login)
        self.records = {}
        self.update()

    def update(self):
        listing = {"info": {"subdir": "noarch"}, "packages": self.records}
        self.files["/channel/noarch/repodata.json"] = json.dumps(listing).encode()

    @property
    def channel(self):
        return f"{self.url}/channel"

    def publish(self, name, version, depends=(), files=None):
        """By default it holds one program, `name`, that prints its version."""
        files = files or {f"bin/{name}": f"#!/bin/sh\necho {name} {version}\n"}
        record = {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "depends": list(depends),
            "noarch": "generic",
            "subdir": "noarch",
        }
        info = {"info/index.json": json.dumps(record), "info/files": "\n".join(files) + "\n"}
        data = tar_of(info | files, "bz2")
        file = f"{name}-{version}-0.tar.bz2"
        self.files[f"/channel/noarch/{file}"] = data
        sums = {"md5": hashlib.md5(data).hexdigest(), "sha256": hashlib.sha256(data).hexdigest()}
        self.records[file] = record | sums | {"size": len(data)}
        self.update()
