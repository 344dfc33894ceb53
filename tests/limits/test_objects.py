"""How many objects there are, how many run at once, what they return and how far an intent goes."""

import itertools
import json
import threading

import pytest

from capped import KB, each, endless, refused, site
from ships import PATIENCE_SECONDS, until


def test_a_ship_has_1_000_objects(ship):
    def register(number):
        return ship.attempt("/v1/objects", key=f"K{number}", url="http://127.0.0.1:1/").status_code

    assert each(register, range(1_100)).count(200) == 1_000 - len(["NOW", "UPPER"])


def test_a_result_holds_256_kb(common_ship):
    def answer(body):
        size = json.loads(body)["params"]
        return [b"x" * size] if size else endless()

    with site(answer) as url:
        common_ship.post("/v1/objects", key="SIZED", url=url)
        assert len(common_ship.post("/v1/intents", intent="SIZED", params=256 * KB)["result"]) == 256 * KB
        for size in (256 * KB + 1, 0):
            refused(common_ship.attempt("/v1/intents", intent="SIZED", params=size), "over 262144 bytes")


def test_128_objects_run_at_once_and_the_rest_wait(common_ship):
    running, most, full = set(), [], threading.Event()

    def answer(body):
        running.add(body)
        most.append(len(running))
        if len(running) == 128:
            full.set()
        full.wait(PATIENCE_SECONDS)
        running.remove(body)
        return [b"done"]

    with site(answer) as url:
        common_ship.post("/v1/objects", key="SLOW", url=url)
        results = each(lambda _: common_ship.post("/v1/intents", intent="SLOW", ttl_seconds=300), range(400), 400)
    assert {handled["result"] for handled in results} == {"done"}
    assert max(most) == 128


@pytest.mark.soak
def test_an_intent_passes_8_ships(launch):
    line = [launch(f"ship{number}") for number in range(9)]
    with site(lambda _: [b"far"]) as url:
        line[-1].post("/v1/objects", key="FAR", url=url)
        for near, far in itertools.pairwise(line):
            near.link_to(far)
            far.post("/v1/capabilities", audience=near.name, objects=["FAR"], relay=True)
            until("the grant", lambda: "FAR" in str(near.get(f"/v1/peers/{far.did}")["gossip"]))  # noqa: B023
        assert line[1].post("/v1/intents", intent="FAR")["path"] == [ship.did for ship in line[1:]]
        assert line[0].attempt("/v1/intents", intent="FAR").json()["error"] == "no_handler"
