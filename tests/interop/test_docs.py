"""The manual's shell examples, run as they are written."""

import contextlib
import os
import re
import signal
import subprocess

from ships import PATIENCE_SECONDS, QDCTL, ROOT


def run_examples(page, folder, **variables):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    env = {"PATH": f"{QDCTL.parent}{os.pathsep}{os.environ['PATH']}", **variables}
    shell = subprocess.Popen(["sh", "-ec", script], cwd=folder, env=env, stdout=subprocess.PIPE, start_new_session=True)
    try:
        printed, _ = shell.communicate(timeout=PATIENCE_SECONDS)
    finally:
        # A failed example leaves its ships running, in the group that the shell leads.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, printed.decode()
    return printed.decode()


def test_the_guide_leads_to_a_receipt_and_to_a_team_that_feeds_a_partner(tmp_path):
    printed = run_examples("guide.md", tmp_path)
    assert re.search(r"frc_\w+ .* accepted .* Matches what we saw", printed)
    assert printed.count(f'"command": "{QDCTL}"') == 2
    assert re.search(r"billing +\[Refunds\]: Over 500 EUR they need a manager's \[approval\]", printed)
    assert re.search(r"agent_bob +billing +\[Refunds\] over 800 EUR", printed.splitlines()[-1])


def test_two_agents_share_a_belief_with_curl(aurora, tmp_path):
    alice, bob = (aurora.post("/v1/agents", name=name)["token"] for name in ("agent_alice", "agent_bob"))
    aurora.qdctl("trust", "policy", "create", "--peer-pattern", "agent_alice", "--action", "accept")
    printed = run_examples("agents.md", tmp_path, API=aurora.node["api_url"], ALICE=alice, BOB=bob)
    assert printed == "agent_alice says: User prefers dark mode\n"


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
