"""A disk that really fills. `make soak` gives the test a namespace in which it may mount one."""

import shutil
import subprocess

import pytest

from capped import KB, MB, CappedShip
from ships import QDCTL, ROOT, until


@pytest.fixture
def small_disk(tmp_path):
    subprocess.run(["mount", "--types", "tmpfs", "--options", "size=16m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@pytest.mark.soak
def test_a_full_disk_stores_nothing_by_halves_and_work_resumes_once_there_is_room(small_disk, ship):
    (small_disk / "ballast").write_bytes(bytes(8 * MB))
    with CappedShip(small_disk, "borealis") as cramped:
        ship.link_to(cramped)
        cramped.accept_all()
        event, stored = {"agent": cramped.agent, "type": "t", "data": "x" * 50 * KB}, 0
        while (reply := cramped.attempt("/v1/events", **event)).is_success:
            stored += 1
        assert (reply.status_code, reply.json()["error"]) == (507, "disk_full")
        share = ship.share(cramped, events=ship.record(2, "x" * 200 * KB))
        until("the sender to hear why", lambda: "disk is full" in str(ship.get(f"/v1/peers/{cramped.did}")["link"]))
        assert cramped.count("events") == stored > 0

        (small_disk / "ballast").unlink()
        assert ship.fate(share) == "accepted"
        assert len(list(cramped.rows("/v1/events"))) == stored + 2
        evidence = ship.folder / "evidence.jsonl"
        evidence.write_bytes(cramped.http.get("/v1/audit/export").content)
        assert ship.qdctl("audit", "verify", evidence)["valid"]


@pytest.mark.soak
def test_a_migration_on_a_disk_that_fills_at_any_point_loses_nothing(small_disk):
    home, ballast = small_disk / "ship", small_disk / "ballast"
    shutil.copytree(ROOT / "tests/formats/2", home)
    env = {"QUARTERDECK_HOME": str(home), "QUARTERDECK_PASSPHRASE": "a passphrase for tests"}
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free))
    failures = []
    listing = [QDCTL, "beliefs", "list"]
    while (ran := subprocess.run(listing, env=env, capture_output=True, text=True, check=False)).returncode:
        failures.append(ran.stderr)
        assert "disk" in ran.stderr
        assert len(failures) < 60
        with ballast.open("r+b") as file:
            file.truncate(ballast.stat().st_size - 48 * KB)
    assert "The boiler runs hot" in ran.stdout
    assert any("has lost nothing" in failure for failure in failures)
    assert not (home / "ship.db").read_bytes().startswith(b"SQLite")
