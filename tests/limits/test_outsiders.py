"""What callers over OIP and A2A may send, and how much of it is kept."""

import time

import httpx
import pytest

from capped import KB, each, refused
from ships import PATIENCE_SECONDS, until


@pytest.fixture
def ask(launch, ship):
    """Sends `ship` an OIP query from a contact."""
    caller = launch("borealis")
    for one, other in ((ship, caller), (caller, ship)):
        one.put("/v1/oip", domain=f"{one.name}.example", agents=[one.agent])
        [agent] = httpx.get(one.node["peer_url"] + "/.well-known/oip.json", trust_env=False).json()["agents"]
        other.post("/v1/oip/contacts", id=agent["id"], public_key_jwk=agent["public_key_jwk"], inbox=agent["inbox"])
    to = f"{ship.agent}@{ship.name}.example"
    return lambda body: caller.attempt("/v1/oip/messages", agent=caller.agent, to=to, kind="query", body=body)


def test_an_oip_body_holds_64_kb(ask):
    def of_size(size):
        return {"text": "", "pad": "x" * (size - len('{"pad":"","text":""}'))}

    assert ask(of_size(64 * KB)).status_code == 200
    refused(ask(of_size(64 * KB + 1)), "65536")
    refused(ask(of_size(1_024 * KB)), "65536")


@pytest.mark.soak
def test_10_000_oip_messages_that_ran_nothing_are_kept(ship, ask):
    each(lambda _: until("the rate limit to allow it", lambda: ask({"text": "Ahoy"}).is_success), range(11_000))
    assert len(list(ship.rows("/v1/oip/exchanges"))) == 10_000


@pytest.mark.soak
def test_a_capability_makes_200_calls_a_second_and_keeps_1_000_tasks(ship):
    ship.put("/v1/a2a", enabled=True, objects=["NOW"])
    token = ship.post("/v1/capabilities", audience="bearer", objects=["NOW"])["token"]
    headers, statuses = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}, set()
    with httpx.Client(headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as client:

        def call(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            reply = client.post(ship.node["peer_url"] + "/a2a", json=request)
            statuses.add(reply.status_code)
            return reply.is_success and reply.json()["result"]

        def send(number):
            message = {"messageId": str(number), "role": "ROLE_USER", "parts": [{"text": "When?"}]}
            until("the rate limit to allow it", lambda: call("SendMessage", message=message))

        started = time.monotonic()
        each(send, range(3_000))
        # A slow machine may never reach the rate, but none may pass it by more than the burst.
        assert 200 * (time.monotonic() - started + 5) >= 3_000
        assert until("the list", lambda: call("ListTasks"))["totalSize"] == 1_000
    assert statuses <= {200, 429}
