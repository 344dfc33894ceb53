"""Schemathesis against the ship's own OpenAPI document."""

import json
import re
import subprocess
import sys

from ships import until

# Made-up input must never make the ship dial, listen or write somewhere, so a route that changes
# anything is fuzzed only if it is named here. Scenarios give the others their bad input.
STAYS_INSIDE = re.compile(
    r"/v1/(agents|beliefs|events|items|import|attachments|federation|crew|peers/(invites|preview|\{)|ledger|keys|own-keys|witnesses"
    r"|standing-orders|transfers|recalls|capabilities|certificates|objects/|intents|ship$|ship/res(ume|tore)|anchors)"
)
NEVER_ENDS = {"/v1/changes"}
# Trying other methods on a path would reach the operations that were left out.
# The feed and the audit events must not wait, and the captain who calls must stay aboard.
SETTINGS = """
[phases.coverage]
unexpected-methods = []

[[operations]]
include-path-regex = "^/v1/(feed|audit/events)$"
parameters = { "query.wait" = 0 }

[[operations]]
include-path-regex = "^/v1/crew/.name."
parameters = { "path.name" = "Spare" }
"""


def is_fuzzed(method, path):
    return path not in NEVER_ENDS and (method in ("get", "delete") or STAYS_INSIDE.match(path))


def test_no_request_gets_a_server_error_or_an_undescribed_reply(aurora, tmp_path):
    aurora.post("/v1/crew", name="Spare", role="auditor")
    aurora.post("/v1/agents", name="agent_alice")
    aurora.post("/v1/agents", name="agent_bob")
    belief = aurora.post("/v1/beliefs", agent="agent_alice", conclusion="Something to list", confidence=1)["belief_id"]
    aurora.post("/v1/federation/share", recipient_id="agent_bob", beliefs=[belief])
    until("the share", lambda: aurora.get("/v1/federation/inbox")["shares"])

    document = aurora.get("/v1/openapi.json")
    fuzzed = {
        path: {method: operation for method, operation in operations.items() if is_fuzzed(method, path)}
        for path, operations in document["paths"].items()
    }
    document["paths"] = {path: operations for path, operations in fuzzed.items() if operations}
    (tmp_path / "openapi.json").write_text(json.dumps(document))

    (tmp_path / "schemathesis.toml").write_text(SETTINGS)

    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", aurora.node["api_url"]]
    command += ["--header", f"Authorization: Bearer {aurora.token}", "--seed", "1", "--max-examples", "15"]
    command += ["--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"]
    command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--request-timeout", "120"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"Tested: (\d+)", run.stdout)[1]) == sum(map(len, fuzzed.values())), run.stdout
    assert aurora.get("/v1/ship")["caller"]["role"] == "captain", "the token held to the end"
