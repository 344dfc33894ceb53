"""Our certificates before Digital Bazaar's verifier, which shares no code with ours."""

import json
import subprocess
from pathlib import Path

from ships import until

VALID = {"verified": True, "errors": []}


def verdict(credential, issuer):
    request = json.dumps({"credential": credential, "didDocument": issuer.get("/v1/ship/did.json")})
    script = Path(__file__).with_name("verify-credential.js")
    return json.loads(subprocess.check_output(["node", script], input=request, text=True))


def test_certificates_verify_and_edited_ones_do_not(aurora):
    birth = aurora.post("/v1/agents", name="agent_alice", rank="Fähnrich 😀", qualifications=["naïve"])["certificate"]
    for certificate in (aurora.get("/v1/ship")["certificate"], birth):
        assert verdict(certificate, aurora) == VALID
        certificate["credentialSubject"]["name"] = "someone else"
        assert verdict(certificate, aurora) == {"verified": False, "errors": ["Invalid signature."]}


def test_a_transfer_certificate_verifies_after_its_issuer_has_rotated(aurora, borealis):
    aurora.post("/v1/agents", name="scout")
    aurora.pair_with(borealis)
    transfer = aurora.post("/v1/transfers", agent="scout", peer="borealis")["transfer_id"]
    until("the offer", lambda: borealis.get("/v1/transfers")["transfers"])
    aurora.post("/v1/keys/rotate")
    certificate = borealis.get(f"/v1/transfers/{transfer}")["certificate"]
    assert verdict(certificate, aurora) == VALID
    certificate["credentialSubject"]["trust"] = 1
    assert not verdict(certificate, aurora)["verified"]
