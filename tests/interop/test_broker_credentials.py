"""A NATS broker in operator mode, which lets in only the holder of a `.creds` file."""

import base64
import binascii
import json
import time

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from probos_node import encoded
from ships import nats_server, until

OPERATOR, ACCOUNT, USER, SEED = (index << 3 for index in (14, 0, 20, 18))


def nkey(raw):
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


class Identity:
    def __init__(self, role):
        self.key = Ed25519PrivateKey.generate()
        self.public = nkey(bytes([role]) + self.key.public_key().public_bytes_raw())
        self.seed = nkey(bytes([SEED | role >> 5, (role & 31) << 3]) + self.key.private_bytes_raw())

    def vouch_for(self, subject, kind, **claims):
        head = {"typ": "JWT", "alg": "ed25519-nkey"}
        body = {"iat": int(time.time()), "iss": self.public, "sub": subject.public}
        parts = (head, body | {"nats": {"type": kind, "version": 2, **claims}})
        signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{encoded(self.key.sign(signed.encode()))}"


def test_a_ship_gets_in_with_its_credentials_file_and_not_without(aurora, tmp_path):
    operator, account, user = Identity(OPERATOR), Identity(ACCOUNT), Identity(USER)
    unlimited = {"subs": -1, "data": -1, "payload": -1}
    accounts = {account.public: operator.vouch_for(account, "account", limits=unlimited | {"conn": -1})}
    settings = {
        "operator": operator.vouch_for(operator, "operator"),
        "resolver": "MEMORY",
        "resolver_preload": accounts,
    }
    (tmp_path / "nats.conf").write_text(json.dumps(settings, indent=1))
    blocks = {"NATS USER JWT": account.vouch_for(user, "user", **unlimited), "USER NKEY SEED": user.seed}
    credentials = tmp_path / "ship.creds"
    credentials.write_text(
        "".join(f"-----BEGIN {name}-----\n{text}\n------END {name}------\n\n" for name, text in blocks.items())
    )

    with nats_server(tmp_path, "--config", tmp_path / "nats.conf") as url:
        aurora.qdctl("ship", "network", "--nats-url", url)
        until("the refusal", lambda: "authorization" in (aurora.qdctl("ship", "network")["nats_problem"] or ""))
        aurora.qdctl("ship", "network", "--nats-credentials-file", credentials)
        until("the ship to connect", lambda: aurora.qdctl("ship", "network")["nats_connected"])
