"""A verifier of cosigned checkpoints, written from C2SP's signed-note, tlog-checkpoint and tlog-cosignature alone."""

import base64
import hashlib

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

LOG, COSIGNER = 0x01, 0x04


def key_id(name, kind, public):
    return hashlib.sha256(name.encode() + b"\n" + bytes([kind]) + public).digest()[:4]


def read_vkey(vkey):
    name, identifier, material = vkey.split("+", 2)
    kind, *public = base64.b64decode(material, validate=True)
    assert name.split() == [name]
    assert bytes.fromhex(identifier) == key_id(name, kind, bytes(public))
    return name, kind, bytes(public)


def signature_by(note, name, kind, public):
    """Gives the note's body, and what follows the key id in this signer's line."""
    body, _, lines = note.rpartition("\n\n")
    assert lines.endswith("\n")
    for line in lines[:-1].split("\n"):
        dash, signer, encoded = line.split(" ")
        assert dash == "\u2014"
        signature = base64.b64decode(encoded, validate=True)
        if (signer, signature[:4]) == (name, key_id(name, kind, public)):
            return body + "\n", signature[4:]
    raise LookupError(f"no signature by {name}")


def verify_checkpoint(note, public):
    """Gives the origin, size and root. The log's key is named after its origin."""
    body, signature = signature_by(note, note.split("\n")[0], LOG, public)
    Ed25519PublicKey.from_public_bytes(public).verify(signature, body.encode())
    origin, size, root = body[:-1].split("\n")
    assert size == str(int(size))
    return origin, int(size), base64.b64decode(root, validate=True)


def verify_cosignature(note, vkey):
    """Gives its time."""
    name, kind, public = read_vkey(vkey)
    assert kind == COSIGNER
    body, signature = signature_by(note, name, kind, public)
    time = int.from_bytes(signature[:8], "big")
    Ed25519PublicKey.from_public_bytes(public).verify(signature[8:], f"cosignature/v1\ntime {time}\n{body}".encode())
    return time
