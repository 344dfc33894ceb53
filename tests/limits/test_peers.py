"""What a peer, or a stranger at the peer listener, can make a ship hold."""

import json
import uuid

import httpx
import pytest

from capped import KB, MB, each, endless, site
from ships import PATIENCE_SECONDS, until


def envelope(padding=""):
    """Well formed, from a ship that nobody knows."""
    key, moment = {"seq": 0, "digest": ""}, "2026-01-01T00:00:00Z"
    header = {"type": "quarterdeck.envelope.v1", "id": "1", "source": f"did:probos:{uuid.uuid4()}", "target": ""}
    header |= {"topic": "hello", "created_at": moment, "expires_at": moment, "source_key": key, "target_key": key}
    return json.dumps({"header": header | {"padding": padding}, "signature": ""}, separators=(",", ":"))


def verdict(ship, envelopes):
    url, batch = ship.node["peer_url"] + "/federation/v1/envelopes", "\n".join(envelopes)
    return httpx.post(url, content=batch, timeout=PATIENCE_SECONDS, trust_env=False).json()["error"]


def test_a_header_holds_8_mb(common_ship):
    assert verdict(common_ship, [envelope("x" * (8 * MB - KB))]) == "misaddressed"
    assert verdict(common_ship, [envelope("x" * 8 * MB)]) == "too_large"


def test_a_batch_holds_256_envelopes_and_500_kinds_of_refusal_are_kept(ship):
    assert verdict(ship, ["{}"] * 256) == "malformed"
    assert verdict(ship, ["{}"] * 257) == verdict(ship, ["{}"] * 20_000) == "too_large"
    for _ in range(10):
        assert verdict(ship, [envelope() for _ in range(100)]) == "misaddressed"
    assert len(list(ship.rows("/v1/refusals"))) == 500


@pytest.mark.parametrize(("answer", "is_too_large"), [([b"0" * 64 * KB], False), (endless(), True)])
def test_a_time_stamp_holds_64_kb(common_ship, answer, is_too_large):
    with site(lambda _: answer) as url:
        common_ship.put("/v1/settings/anchoring", url=url)
        assert ("too large" in common_ship.attempt("/v1/anchors").json()["message"]) == is_too_large
        common_ship.put("/v1/settings/anchoring", url="")


def is_made_to_wait(ship, peer):
    return "Too many" in (ship.get(f"/v1/peers/{peer.did}")["link"]["waiting"] or "")


@pytest.mark.soak
def test_a_peer_that_floods_the_inbox_is_held_at_20_000_while_another_gets_in(launch, ship, peer):
    quiet, events = launch("cygnus"), ship.record(1)
    quiet.link_to(peer)
    assert {reply.status_code for reply in each(lambda _: ship.share(peer, events=events), range(25_000))} == {200}
    until("the flood to be held", lambda: is_made_to_wait(ship, peer))
    assert (peer.count("pending_shares"), ship.count("queued")) == (20_000, 5_000)
    assert quiet.fate(quiet.share(peer, events=quiet.record(1))) == "pending"

    peer.post("/v1/federation/policies", rules=[{"action": "reject"}])
    assert peer.post("/v1/federation/inbox/auto")["rejected"] == 20_001
    ship.drained()
    peer.drained()
    assert len(list(ship.rows("/v1/federation/outbox?status=rejected"))) == 25_000


@pytest.mark.soak
def test_a_peers_waiting_shares_hold_1_024_mb(ship, peer):
    events = ship.record(80, "x" * 255 * KB)
    for _ in range(60):
        assert ship.share(peer, events=events).status_code == 200
    until("the flood to be held", lambda: is_made_to_wait(ship, peer))
    # The share that takes it past the limit is the last to get in.
    assert peer.count("pending_shares") == 52


@pytest.mark.soak
def test_a_peer_lists_10_000_agents(ship, peer):
    each(lambda number: ship.post("/v1/agents", name=f"a{number}"), range(12_000))
    ship.drained()
    assert sum(agent["ship"] == ship.did for agent in peer.rows("/v1/recipients")) == 10_000
    assert [refusal["code"] for refusal in peer.rows("/v1/refusals")] == ["too_large"]


@pytest.mark.soak
def test_a_peer_has_100_transfers_waiting(ship, peer):
    for number in range(300):
        ship.post("/v1/transfers", agent=ship.post("/v1/agents", name=f"a{number}")["name"], peer=peer.name)
    ship.drained()
    assert peer.count("pending_transfers") == 100
    assert sum("Too many" in (transfer["reason"] or "") for transfer in ship.rows("/v1/transfers")) == 200
