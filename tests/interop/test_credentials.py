"""Our certificates before Digital Bazaar's verifier, which shares no code with ours."""

import json
import subprocess
from pathlib import Path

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
