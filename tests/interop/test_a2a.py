"""The official A2A SDK against our server and our client, and our ARD catalog against its schema."""

import asyncio
import json
import os
import socket
import threading

import base58
import httpx
import jsonschema
import jwt
import pytest
import uvicorn
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    Task,
    TaskState,
    TaskStatus,
)
from a2a.utils.signing import InvalidSignaturesError, create_signature_verifier
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from starlette.applications import Starlette

from ships import ROOT, until


def public_key(ship):
    multikey = ship.get("/v1/ship/did.json")["verificationMethod"][0]["publicKeyMultibase"]
    return Ed25519PublicKey.from_public_bytes(base58.b58decode(multikey[1:])[2:])


def test_the_sdk_verifies_our_card_and_calls_our_server(aurora):
    aurora.put("/v1/a2a", enabled=True, objects=["UPPER"])
    token = aurora.post("/v1/capabilities", audience="bearer", objects=["UPPER"])["token"]
    verify = create_signature_verifier(lambda _kid, _jku: public_key(aurora), ["EdDSA"])

    async def call():
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http:
            card = await A2ACardResolver(http, aurora.node["peer_url"]).get_agent_card()
            verify(card)
            client = ClientFactory(ClientConfig(httpx_client=http)).create(card)
            message = Message(message_id="m1", role=Role.ROLE_USER, parts=[Part(text="ahoy")])
            [answer] = [event async for event in client.send_message(SendMessageRequest(message=message))]
            task = await client.get_task(GetTaskRequest(id=answer.task.id))
            return card, task, await client.list_tasks(ListTasksRequest())

    card, task, listed = asyncio.run(call())
    assert task.status.state == TaskState.TASK_STATE_COMPLETED
    assert task.artifacts[0].parts[0].text == "AHOY"
    assert [each.id for each in listed.tasks] == [task.id]
    card.name = "another ship"
    with pytest.raises(InvalidSignaturesError):
        verify(card)


class Reverser(AgentExecutor):
    async def execute(self, context, event_queue):
        status = TaskStatus(state=TaskState.TASK_STATE_SUBMITTED)
        await event_queue.enqueue_event(Task(id=context.task_id, context_id=context.context_id, status=status))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.add_artifact([Part(text=context.get_user_input()[::-1])])
        await task.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


@pytest.fixture
def sdk_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        card = AgentCard(
            name="Mirror",
            description="Reverses text",
            version="1",
            capabilities=AgentCapabilities(),
            supported_interfaces=[AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0")],
            skills=[AgentSkill(id="reverse", name="Reverse", description="Reverses text", tags=["text"])],
        )
        handler = DefaultRequestHandler(Reverser(), InMemoryTaskStore(), card)
        app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")])
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        until("the SDK's server", lambda: server.started)
        yield url
        server.should_exit = True
        thread.join()


def test_our_client_calls_a_server_built_on_the_sdk(aurora, sdk_server):
    assert aurora.qdctl("a2a", "add", sdk_server)["objects"] == ["mirror.reverse"]
    assert aurora.post("/v1/intents", intent="mirror.reverse", params={"text": "ahoy"})["result"] == "yoha"


@pytest.fixture
def catalog(aurora):
    aurora.post("/v1/agents", name="scout", skills=["tides"])
    aurora.put("/v1/a2a", enabled=True, objects=["UPPER"])
    resource = ["--resource", "tides", "text/csv", "https://ship.example/tides.csv"]
    published = aurora.qdctl("ard", "publish", "--object", "NOW", "--agent", "scout", *resource)
    return httpx.get(published["catalog_url"], trust_env=False).json()


def test_our_catalog_follows_the_schema(catalog):
    schema = ROOT.parent / "shared/vectors/ard/ai-catalog.schema.json"
    if not schema.exists() and "CI" not in os.environ:
        pytest.skip("../shared/vectors/ard is absent")
    jsonschema.validate(catalog, json.loads(schema.read_text()), format_checker=jsonschema.FormatChecker())
    assert len(catalog["entries"]) == 4


def test_a_jose_library_verifies_our_trust_manifests(aurora, catalog):
    manifest = catalog["entries"][1]["trustManifest"]
    header, _, signature = manifest.pop("signature").split(".")
    # For ASCII text without numbers, sorted and compact JSON is the canonical form.
    payload = json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode()
    attached = f"{header}.{jwt.utils.base64url_encode(payload).decode()}.{signature}"
    assert jwt.PyJWS().decode(attached, public_key(aurora), ["EdDSA"]) == payload
