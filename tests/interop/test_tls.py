"""Stock clients against the crew listener, with every check on."""

import shutil
import socket
import ssl
import subprocess

import httpx
import pytest

from ships import PATIENCE_SECONDS

NETWORK = "/v1/settings/network"


def strict(ca_file):
    context = ssl.create_default_context(cafile=ca_file)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context


def run(program, *arguments, **env):
    command = [shutil.which(program), *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)


def assert_all_connect(port, ca_file):
    for host in ("127.0.0.1", "localhost"):
        url = f"https://{host}:{port}/healthz"
        assert httpx.get(url, verify=strict(ca_file), trust_env=False).status_code == 200
        by_curl = run("curl", "-sS", "--fail", "--cacert", ca_file, url)
        assert by_curl.returncode == 0, by_curl.stderr
        script = "fetch(process.argv[1]).then((reply) => console.log(reply.status))"
        by_node = run("node", "-e", script, url, NODE_EXTRA_CA_CERTS=str(ca_file))
        assert by_node.stdout == "200\n", by_node.stderr


def shake_hands(port, ca_file, name):
    """Dials loopback, and expects a certificate for the name."""
    with socket.create_connection(("127.0.0.1", port)) as plain:
        strict(ca_file).wrap_socket(plain, server_hostname=name).close()


def test_curl_python_and_node_connect_with_the_ca_file(aurora):
    port, ca_file = aurora.open_crew_listener("ship.example", "bücher.example")
    assert_all_connect(port, ca_file)
    for name in ("ship.example", "bücher.example", socket.gethostname()):
        shake_hands(port, ca_file, name)


def test_the_ca_file_vouches_for_no_other_site(aurora):
    port, ca_file = aurora.open_crew_listener("ship.example")
    aurora.put(NETWORK, crew_names=["bank.example", "below.ship.example"])
    for name, why in [("bank.example", "subtree"), ("below.ship.example", "subtree"), ("other.example", "mismatch")]:
        with pytest.raises(ssl.SSLCertVerificationError, match=why):
            shake_hands(port, ca_file, name)


@pytest.mark.parametrize("key", ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-384"])
def test_they_connect_with_the_captains_own_certificate(aurora, tmp_path, key):
    root = "-subj /CN=Root -keyout root.key -out root.pem -addext keyUsage=critical,keyCertSign"
    leaf = "-subj /CN=Ship -keyout key.pem -out cert.pem -CA root.pem -CAkey root.key"
    leaf += " -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=critical,CA:FALSE"
    for subject in (root, leaf):
        request = f"openssl req -x509 -newkey {key} -nodes -days 2 {subject}"
        subprocess.run(request.split(), cwd=tmp_path, capture_output=True, check=True)
    port, _ = aurora.open_crew_listener()
    files = {"crew_certificate_file": str(tmp_path / "cert.pem"), "crew_key_file": str(tmp_path / "key.pem")}
    assert aurora.put(NETWORK, **files)["agent_addresses"] == [f"https://localhost:{port}", f"https://127.0.0.1:{port}"]
    assert_all_connect(port, tmp_path / "root.pem")
