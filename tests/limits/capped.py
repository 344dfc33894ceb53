"""A ship under a cap on memory, and ways to load it. Limits are spelt as docs/limits.md gives them."""

import contextlib
import http.server
import itertools
import json
import re
import resource
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from ships import PATIENCE_SECONDS, Ship, until

KB, MB, DAY = 1 << 10, 1 << 20, 24 * 60 * 60
MEMORY_CAP, RUNAWAY = 512 * MB, 3_072 * MB


class CappedShip(Ship):
    """It has one agent, NAME_agent."""

    def __enter__(self):
        super().__enter__()
        # The allocator reserves address space by the gigabyte, so this only stops a runaway. The cap is on the peak.
        resource.prlimit(self.process.pid, resource.RLIMIT_DATA, (RUNAWAY, RUNAWAY))
        self.agent = f"{self.name}_agent"
        self.post("/v1/agents", name=self.agent)
        return self

    def __exit__(self, *error):
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        super().__exit__(*error)
        print(f"{self.name} peaked at {int(peak[1]) // KB} MB")
        assert int(peak[1]) * KB < MEMORY_CAP

    def link_to(self, other):
        self.pair_with(other)
        self.wait_for_recipient(other.agent)
        other.wait_for_recipient(self.agent)

    def attempt(self, path, **body):
        return self.http.post(path, json=body)

    def rows(self, path):
        cursor = ""
        while cursor is not None:
            page = self.get(f"{path}{'&' if '?' in path else '?'}limit=1000&cursor={cursor}")
            yield from next(member for member in page.values() if isinstance(member, list))
            cursor = page["next"]

    def count(self, what):
        return self.get("/v1/overview")[what]

    def drained(self):
        until("the outbox to drain", lambda: self.count("queued") == 0)

    def send_file(self, content):
        return self.http.post(f"/v1/import?agent={self.agent}&all=true", content=content)

    def record(self, count, data=0):
        """Imports that many events, and returns their ids."""
        line = json.dumps({"type": "t", "data": data}, separators=(",", ":")) + "\n"
        in_a_file = 32 * MB // len(line)
        for first in range(0, count, in_a_file):
            assert self.send_file(line * min(in_a_file, count - first)).status_code == 200
        return [event["id"] for event in itertools.islice(self.rows("/v1/events"), count)]

    def upload(self, content):
        return self.http.post(f"/v1/attachments?agent={self.agent}&name=file", content=content)

    def share(self, recipient, **items):
        return self.attempt("/v1/federation/share", recipient_id=recipient.agent, **items)

    def accept_all(self):
        self.post("/v1/federation/policies", rules=[{"action": "accept"}])

    def fate(self, reply):
        """Waits until the share that was sent last has arrived, and returns its status."""
        assert reply.status_code == 200, reply.text
        self.drained()
        return self.get("/v1/federation/outbox?limit=1")["shares"][0]["status"]

    def move_agent(self, peer):
        """Has both captains approve, and returns the transfer once it has ended."""
        path = f"/v1/transfers/{self.post('/v1/transfers', agent=self.agent, peer=peer.name)['transfer_id']}"
        for ship in (peer, self):
            until("its turn", lambda: ship.http.get(path).json().get("awaits_us"))  # noqa: B023
            ship.post(f"{path}/approve")
        until("the transfer to end", lambda: self.get(path)["status"] != "pending")
        return self.get(path)


def refused(reply, cause=""):
    assert reply.is_client_error, reply.text[:500]
    assert cause in reply.json()["message"]


def each(work, inputs, at_once=8):
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(work, inputs))


def connect(url):
    return socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), PATIENCE_SECONDS)


def post_for_ever(url, path, token=""):
    """Sends a body with no end. Returns the reply's status, and how much had been sent when it came."""
    head = f"POST {path} HTTP/1.1\r\nHost: ship\r\nAuthorization: Bearer {token}\r\nTransfer-Encoding: chunked\r\n\r\n"
    with connect(url) as line:
        line.sendall(head.encode())
        sent = 0
        with contextlib.suppress(ConnectionError):
            while not select.select([line], [line], [])[0]:
                line.sendall(b"10000\r\n" + b" " * 0x10000 + b"\r\n")
                sent += 0x10000
        return int(line.recv(12)[9:]), sent


def endless():
    return itertools.repeat(b" " * MB)


@contextlib.contextmanager
def site(answer):
    """Answers each POST on loopback with the chunks that `answer` makes of its body. Gives its URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            chunks = answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                for chunk in chunks:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 1024

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
