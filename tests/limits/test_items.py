"""How much a share, an attachment, an imported file and the policies may hold."""

import json

import pytest

from capped import KB, MB, each, refused


def test_an_origin_remembers_its_first_hop_and_the_newest_fifteen(ship):
    ship.accept_all()
    holders = [ship.agent] + [ship.post("/v1/agents", name=f"hop{number}")["name"] for number in range(40)]
    [item] = ship.record(1)
    for holder in holders[1:]:
        ship.post("/v1/federation/share", recipient_id=holder, events=[item])
        [copy] = ship.rows(f"/v1/events?agent={holder}")
        item = copy["id"]
    hops = [copy["foreign_origin"], *copy["foreign_origin"]["claimed_earlier"]]
    assert [hop["source_agent"] for hop in hops] == [*holders[-2:-17:-1], ship.agent]


@pytest.mark.soak
def test_a_share_holds_50_000_items(ship, peer):
    peer.accept_all()
    events = ship.record(150_000)
    assert ship.fate(ship.share(peer, events=events[:50_000])) == "accepted"
    assert peer.count("events") == 50_000
    refused(ship.share(peer, events=events[:50_001]), "at most 50000 items")

    def resting_on(first):
        support = events[first : first + 1_000]
        return ship.post("/v1/beliefs", agent=ship.agent, conclusion="So", confidence=1, supported_by=support)

    beliefs = [belief["belief_id"] for belief in each(resting_on, range(0, len(events), 1_000))]
    refused(ship.share(peer, beliefs=beliefs), "at most 50000 items")


@pytest.mark.soak
@pytest.mark.parametrize("data", ["x" * 255 * KB, [{"a": 0}] * (255 * KB // 8)], ids=["text", "small objects"])
def test_a_share_holds_20_mb(ship, peer, data):
    peer.accept_all()
    events = ship.record(200, data)
    assert ship.fate(ship.share(peer, events=events[:80])) == "accepted"
    assert peer.count("events") == 80
    refused(ship.share(peer, events=events[:81]), "Split it")
    refused(ship.share(peer, events=events), "Split it")


def with_files(ship, files):
    return ship.post("/v1/events", agent=ship.agent, type="t", data=0, attachments=files)["event_id"]


@pytest.mark.soak
def test_an_attachment_holds_256_mb_and_a_share_twice_that(ship, peer):
    peer.accept_all()
    files = [ship.upload(bytes([number]) * 256 * MB).json() for number in range(3)]
    events = [with_files(ship, [file]) for file in files]
    assert ship.fate(ship.share(peer, events=events[:2])) == "accepted"
    assert peer.http.get(f"/v1/attachments/{files[1]['hash']}").content == b"\x01" * 256 * MB
    refused(ship.share(peer, events=events), "attachments")


@pytest.mark.soak
def test_a_share_and_a_moving_agent_take_10_000_files(ship, peer):
    peer.accept_all()
    files = each(lambda number: ship.upload(str(number)).json(), range(10_025))
    events = [with_files(ship, files[first : first + 25]) for first in range(0, len(files), 25)]
    assert ship.fate(ship.share(peer, events=events[:400])) == "accepted"
    assert peer.http.get(f"/v1/attachments/{files[9_999]['hash']}").text == "9999"
    refused(ship.share(peer, events=events), "attachments")

    peer.put("/v1/standing-orders", memory_policy="full")
    assert "more than 10000 files" in ship.move_agent(peer)["reason"]
    for event in events[399:]:
        ship.post(f"/v1/items/{event}/erase")
    assert ship.move_agent(peer)["status"] == "completed"


@pytest.mark.soak
@pytest.mark.parametrize(("head", "line"), [("", '{"type":"t","data":"%s"}\n'), ("type,data\n", "t,%s\n")])
def test_a_file_holds_250_000_items_and_64_mb(ship, head, line):
    full = line % ("x" * (64 * MB // 250_000 - len(line % "")))
    assert ship.send_file(head + full * 250_000).json()["events"] == 250_000
    short = line % "x"
    refused(ship.send_file(head + short * 250_001), "at most 250000 items")
    refused(ship.send_file(head + short * (63 * MB // len(short))), "at most 250000 items")
    assert ship.count("events") == 250_000


@pytest.mark.soak
def test_a_file_of_small_objects_takes_no_more_memory_than_one_of_text(ship):
    line = json.dumps({"type": "t", "data": [{"a": 0}] * (255 * KB // 8)}, separators=(",", ":")) + "\n"
    assert ship.send_file(line * 250).json()["events"] == 250
    refused(ship.send_file(line.replace("[", "[" + '{"a":0},' * (60 * MB // 8))), "Line 1")


@pytest.mark.soak
def test_a_share_is_judged_by_1_000_policies_of_200_rules(ship, peer):
    rules = [{"action": "reject", "match": {"peer_pattern": f"nobody{number}"}} for number in range(200)]
    peer.post("/v1/federation/policies", priority=1_000, rules=[*rules[1:], {"action": "accept"}])
    each(lambda _: peer.post("/v1/federation/policies", rules=rules), range(999))
    refused(peer.attempt("/v1/federation/policies", rules=rules), "at most 1000 policies")
    assert ship.fate(ship.share(peer, events=ship.record(1))) == "accepted"


def test_an_agent_has_at_most_1_000_held_shares(ship, peer):
    ship.post("/v1/federation/policies", direction="out", rules=[{"action": "review", "approvals": 2}])
    events = ship.record(1)
    held = each(lambda _: ship.share(peer, events=events).json(), range(1_000))
    assert {share["status"] for share in held} == {"held"}
    refused(ship.share(peer, events=events), "1000 of this agent's shares")
    ship.post(f"/v1/federation/outbox/{held[0]['share_id']}/refuse")
    assert ship.share(peer, events=events).json()["status"] == "held"


def test_the_scan_takes_1_000_words_and_50_patterns_and_lists_50_findings_of_a_kind(ship, peer):
    words = [f"word{number}" for number in range(1_001)]
    patterns = [rf"P{number}-\d+" for number in range(51)]
    ship.put("/v1/settings/scan", words=words[:-1], patterns=patterns[:-1])
    refused(ship.http.put("/v1/settings/scan", json={"words": words}), "1000")
    refused(ship.http.put("/v1/settings/scan", json={"patterns": patterns}), "50")
    refused(ship.http.put("/v1/settings/scan", json={"patterns": [r"(\w{500}){500}"]}), "patterns[0]")
    held = ship.share(peer, events=ship.record(20, " ".join(words))).json()
    assert (held["status"], len(held["findings"]), held["finding_count"]) == ("held", 50, 200)
