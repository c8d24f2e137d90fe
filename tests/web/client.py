"""A real `cti serve`, and the people who talk to it."""

import contextlib
import html
import http.cookiejar
import json
import re
import shutil
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from tests.driver import array, scalar, write_codelet

PATIENCE_SECONDS = 180
BOUNDARY = "a-boundary-that-no-file-holds"

SCALE = """
void kernel(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i];
}
"""
# PASSES=1 is faster by far more than any machine's noise, and computes the same.
WASTEFUL = """
void kernel(int n, const double *x, double *y)
{
    for (volatile int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < n; i++)
            y[i] = 2 * x[i];
}
"""


def codelet(folder, source=SCALE, **keys):
    arguments = [scalar("n", "n"), array("x", "in"), array("y", "out")]
    return write_codelet(folder, source, **{"sizes": {"n": 5000}, "arguments": arguments} | keys)


def wasteful(folder, **keys):
    return codelet(folder, WASTEFUL, tuning={"parameters": {"PASSES": [40, 1]}}, **keys)


def pack(folder, kind="zip"):
    return Path(shutil.make_archive(str(folder), kind, folder.parent, folder.name))


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.1)
    return result


@dataclass
class Answer:
    status: int
    headers: Message
    body: str
    url: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        """What a reader of the page sees."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.body)).split())

    @property
    def codelets(self):
        """Those that the page links to."""
        links = re.findall(r'href="/codelets/([^"]+)/"', self.body)
        return list(dict.fromkeys(urllib.parse.unquote(html.unescape(link)) for link in links))


class Client:
    def __init__(self, url, token=None, cookies=None):
        self.url, self.token = url, token
        self.cookies = http.cookiejar.CookieJar() if cookies is None else cookies
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies)
        )

    def get(self, path, /, headers=None, **query):
        suffix = f"?{urllib.parse.urlencode(query)}" if query else ""
        return self._ask(urllib.parse.quote(path) + suffix, None, headers or {})

    def download(self, path):
        request = urllib.request.Request(self.url + path, headers=self._headers)
        with self._opener.open(request, timeout=PATIENCE_SECONDS) as response:
            return response.read()

    def post(self, path, **fields):
        """A field that is a Path is sent as a file."""
        parts = []
        for name, value in fields.items():
            is_file = isinstance(value, Path)
            file_name = f'; filename="{value.name}"' if is_file else ""
            head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"{file_name}\r\n'
            content = value.read_bytes() if is_file else str(value).encode()
            parts += [head.encode(), b"\r\n", content, b"\r\n"]
        body = b"".join([*parts, f"--{BOUNDARY}--\r\n".encode()])
        return self._ask(path, body, {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"})

    def send(self, method, path, body=None):
        """As JSON, unless it is bytes."""
        is_raw = body is None or isinstance(body, bytes)
        content, kind = (body, "octet-stream") if is_raw else (json.dumps(body).encode(), "json")
        headers = {"Content-Type": f"application/{kind}"}
        return self._ask(urllib.parse.quote(path, "/?=&"), content, headers, method)

    def queue(self, kind, codelet, **fields):
        """The new jobs' numbers."""
        answer = self.send("POST", "/api/v1/jobs", {"kind": kind, "codelet": codelet, **fields})
        assert answer.status == 201, answer.body
        return [job["id"] for job in answer.json["jobs"]]

    def send_form(self, path, **fields):
        """As a browser does, with the CSRF token from one of the server's pages."""
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get("/sign-in/").body)
        return self.post(path, csrfmiddlewaretoken=token[1], **fields)

    def submit(self, folder, **fields):
        answer = self.post("/api/v1/codelets", bundle=pack(folder), **fields)
        assert answer.status == 201, answer.body
        return answer.json["job"]

    def start_job(self, kind, **fields):
        answer = self.send_form("/jobs/new/", kind=kind, **fields)
        assert answer.status == 200, answer.text
        return int(answer.url.split("/")[-2])

    def job(self, key):
        return self.get(f"/api/v1/jobs/{key}").json

    def finished(self, key):
        wait_for(lambda: self.job(key)["state"] not in ("queued", "running"))
        return self.job(key)

    def _ask(self, path, body, headers, method=None):
        request = urllib.request.Request(
            self.url + path, body, self._headers | headers, method=method
        )
        try:
            response = self._opener.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            text = response.read().decode(errors="replace")
            return Answer(response.status, response.headers, text, response.url)


class Server:
    def __init__(self, cti, process):
        self.cti, self.process = cti, process
        lines = iter(process.stdout.readline, "")
        self.link = next((line.strip() for line in lines if line.startswith("http://")), None)
        assert self.link, process.stderr.read()
        self.url, _, self.key = self.link.partition("/sign-in/?key=")
        self.port = int(self.url.rpartition(":")[2])

    def stranger(self):
        return Client(self.url)

    def signed_in(self, cookies=None):
        client = Client(self.url, cookies=cookies)
        assert client.get("/sign-in/", key=self.key).status == 200
        return client

    def with_token(self):
        return Client(self.url, self.cti.json("token")["token"])

    def member(self, name, *groups):
        joining = [word for group in groups for word in ("--group", group)]
        return Client(self.url, self.cti.json("user", "add", name, *joining)["token"])


@contextlib.contextmanager
def running(cti, *words):
    """A command that runs until it is stopped. It must meet no fault meanwhile."""
    # They add seconds to each submission. test_characterization.py has them.
    cti.environment.setdefault("CTI_SKIP_PROFILERS", "roofline machine-code differential verdict")
    with cti.start(*words) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                log = process.communicate(timeout=60)[1]
            finally:
                process.kill()
            assert "Traceback" not in log, log


@contextlib.contextmanager
def serving(cti, *words):
    with running(cti, "serve", "--port", 0, *words) as process:
        yield Server(cti, process)
