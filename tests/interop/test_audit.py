"""People's signatures and peers' cosignatures, as other people's programs check them."""

import base64
import json
import subprocess
import time

import pytest
from cryptography.exceptions import InvalidSignature

import c2sp
from ships import QDCTL, until


def records(file, kind):
    return [record[kind] for record in map(json.loads, file.read_text().splitlines()) if kind in record]


def ssh_keygen_verifies(folder, signed, name="Ana Lima", namespace="quarterdeck"):
    (folder / "decision.sig").write_text(signed["signature"])
    command = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", name, "-n", namespace, "-s", "decision.sig"]
    return subprocess.run(command, cwd=folder, input=signed["statement"].encode(), check=False).returncode == 0


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_a_decision_that_ssh_keygen_signed_verifies_for_the_ship_and_for_ssh_keygen(aurora, kind):
    folder = aurora.folder
    for name in ("agent_alice", "agent_bob"):
        aurora.post("/v1/agents", name=name)
    belief = aurora.post("/v1/beliefs", agent="agent_alice", conclusion="The tide is out", confidence=1)["belief_id"]
    share = aurora.post("/v1/federation/share", recipient_id="agent_bob", beliefs=[belief])["share_id"]
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", "key"], cwd=folder, check=True)
    token = aurora.post("/v1/crew", name="Ana Lima", role="reviewer")["token"]
    aurora.env["PATH"] = "/usr/bin:/bin"
    as_ana = ["--token", token, "--signing-key", "key"]
    with pytest.raises(subprocess.CalledProcessError):
        aurora.qdctl("--signing-key", "key", "federation", "receive", "--accept", "--share-id", share)
    assert not any(person["signing"]["must_sign"] for person in aurora.get("/v1/crew")["crew"]), (
        "a stray flag names no key"
    )
    aurora.qdctl(*as_ana, "crew", "key", "make")
    receipt = aurora.qdctl(*as_ana, "federation", "receive", "--accept", "--share-id", share, "--reason", "Seen")
    (folder / "signers").write_bytes(subprocess.check_output([QDCTL, "crew", "signers"], env=aurora.env))

    aurora.qdctl("audit", "export", "evidence.jsonl")
    report = aurora.qdctl("audit", "verify", "evidence.jsonl", "--signers", "signers")
    assert "Ana Lima's own key signed 1 decision." in report["proved"]
    signed = receipt["signed_by"][0]["signed"]
    assert json.loads(signed["statement"])["share_hash"] == receipt["share_hash"]
    assert ssh_keygen_verifies(folder, signed)
    assert not ssh_keygen_verifies(folder, signed, name="Captain")
    assert not ssh_keygen_verifies(folder, signed, namespace="git")
    assert not ssh_keygen_verifies(folder, {**signed, "statement": signed["statement"].replace("accept", "reject")})


def test_a_verifier_from_the_c2sp_text_verifies_a_peers_cosignature(aurora, borealis):
    aurora.pair_with(borealis)
    witness = until("the witness's key", lambda: borealis.get("/v1/witnesses")["own_key"])
    aurora.qdctl("witnesses", "show", "borealis")
    aurora.qdctl("audit", "export", "evidence.jsonl")
    file = aurora.folder / "evidence.jsonl"
    [header], [cosigned] = records(file, "header"), records(file, "cosigned")
    ships_key = base64.b64decode(header["key_events"][-1]["event"]["key"]["public_key"])

    note = cosigned["note"]
    origin, size, root = c2sp.verify_checkpoint(note, ships_key)
    assert origin.startswith(aurora.did)
    assert (size, f"0x{root.hex()}") == tuple(map(aurora.get("/v1/log/checkpoint").get, ("size", "root")))
    assert abs(c2sp.verify_cosignature(note, witness) - time.time()) < 600
    with pytest.raises(InvalidSignature):
        c2sp.verify_cosignature(note.replace(f"\n{size}\n", f"\n{size - 1}\n"), witness)
