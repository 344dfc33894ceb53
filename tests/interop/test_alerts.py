"""The Standard Webhooks project's own library verifies our alerts."""

import http.server
import threading

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from ships import until

PATH = "/hooks/only-the-captain-knows"


@pytest.fixture
def receiver():
    """Gives its URL and the posts that it got. It fails the first, and hangs up on the second."""
    posts = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            if len(posts) != 2:
                self.send_response(500 if len(posts) == 1 else 204)
                self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}{PATH}", posts
        server.shutdown()


def test_each_try_verifies_under_the_newest_secret_alone_and_the_logs_hold_neither_secret(aurora, receiver):
    url, posts = receiver
    old, secret = (aurora.put("/v1/settings/alerts", url=url)["secret"] for _ in range(2))
    aurora.put("/v1/ship", name="Ægir")
    assert not aurora.post("/v1/settings/alerts/test")["last_delivery"]["delivered"]
    for name in ("agent_alice", "agent_bob"):
        aurora.post("/v1/agents", name=name)
    belief = aurora.post("/v1/beliefs", agent="agent_alice", conclusion="Sound", confidence=1)["belief_id"]
    aurora.post("/v1/federation/share", recipient_id="agent_bob", beliefs=[belief])
    until("the second try", lambda: len(posts) == 3)

    test, alert, retried = (Webhook(secret).verify(*post) for post in posts)
    assert test["type"] == "quarterdeck.test"
    assert alert == retried
    assert alert["text"] == "Quarterdeck ship Ægir:\n1 incoming share to review. See Inbox."
    (_, first), (body, second) = posts[1:]
    assert first["webhook-id"] == second["webhook-id"]
    assert int(first["webhook-timestamp"]) < int(second["webhook-timestamp"])
    for key, payload in [(old, body), (secret, body.replace(b"1 incoming", b"0 incoming"))]:
        with pytest.raises(WebhookVerificationError):
            Webhook(key).verify(payload, second)

    logs = "".join(file.read_text() for file in (aurora.folder / "ship/logs").iterdir())
    assert "cannot be reached" in logs
    assert PATH not in logs
    assert secret not in logs
