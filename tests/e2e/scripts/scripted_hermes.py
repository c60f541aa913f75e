"""A `hermes` program that speaks the canonical or the intermediate dialect, as $DIALECT says.

No release has either, so this follows their descriptions. The text of a prompt names a turn below.
"""

import asyncio
import json
import os
import pathlib
import secrets
import socket
import subprocess
import sys
import time

CANONICAL = os.environ["DIALECT"] == "canonical"
HOME = os.environ["HERMES_HOME"]
CONTROL = f"{HOME}/gateway.sock"

if "ensure" in sys.argv:
    if not CANONICAL:
        sys.exit(2)
    if socket.socket(socket.AF_UNIX).connect_ex(CONTROL):
        pathlib.Path(CONTROL).unlink(missing_ok=True)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.Popen([sys.argv[0], "daemon"], start_new_session=True, **quiet)
    while not os.path.exists(CONTROL):
        time.sleep(0.05)
    print(json.dumps({"state": "ready", "endpoint": {"control_home": HOME}}))
    sys.exit()

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect

TOKEN = os.environ.get("HERMES_DASHBOARD_SESSION_TOKEN")
INSTANCE = secrets.token_hex(4)
SESSION = "local-1"
PARAMS = {
    "session.resume": {"session_id", "defer_history"},
    "prompt.submit": {"session_id", "text", "submission_id"},
    "session.interrupt": {"session_id", "execution_generation"},
}

app = FastAPI()
tickets, submissions, subscribers = set(), set(), set()
rows, log, prompts, requests, answers = [], [], {}, {}, {}
session = {"exists": False, "generation": 4, "turn": None}


class Refusal(Exception):
    pass


async def push(frame):
    for subscriber in list(subscribers):
        await subscriber.send_json({"jsonrpc": "2.0", **frame})


async def emit(kind, **payload):
    event = {"type": kind, "session_id": SESSION, "payload": payload}
    if CANONICAL:
        event |= {"seq": len(log) + 1, "replay_epoch": INSTANCE, "execution_generation": session["generation"]}
    log.append(event)
    await push({"method": "event", "params": event})


async def hang_up():
    while subscribers:
        await subscribers.pop().close(1012)


async def ask(method, **params):
    name = f"srq-{secrets.token_hex(6)}"
    requests[name] = {"id": name, "method": method, "params": {"session_id": SESSION, **params}}
    answers[name] = asyncio.Future()
    await push(requests[name])
    try:
        return json.dumps(await answers[name], ensure_ascii=False)
    except asyncio.CancelledError:
        await emit("request.cancel", id=name, method=method, reason="interrupted")
        raise
    finally:
        del requests[name]


async def prompt(kind, **fields):
    name = secrets.token_hex(4)
    fence = {"prompt_id": name, "execution_generation": session["generation"]}
    prompts[name], answers[name] = fence | fields, asyncio.Future()
    await emit(f"{kind}.request", **prompts[name])
    try:
        return await answers[name]
    finally:
        del prompts[name]
        await emit(f"{kind}.settled", **fence)


async def segments():
    for text, offset in [("a🙂", 0), ("a🙂", 0), ("b", 3)]:
        await emit("message.delta", text=text, segment=0, offset=offset)
    await emit("tool.start", tool_id="1", name="terminal")
    await emit("tool.complete", tool_id="1", name="terminal", summary="ran")
    await emit("message.delta", text="c", segment=0, offset=4)
    await emit("message.interim", text="c", already_streamed=True)
    await emit("message.delta", text="d", segment=1, offset=0)
    return "d"


async def outage():
    await emit("message.delta", text="one", segment=0, offset=0)
    await hang_up()
    await emit("message.delta", text=" two", segment=0, offset=3)
    await emit("tool.start", tool_id="1", name="browser_click")
    await emit("tool.complete", tool_id="1", name="browser_click")
    return await prompt("approval", command="rm -r old", description="deletes", choices=["once", "deny"])


async def unsupported():
    return await ask("sudo")


async def several():
    return await prompt("clarify", question="Which?", choices=["红", "blue"], multi_select=True)


async def batch():
    colours = {"qid": "colours", "question": "Which?", "choices": ["红", "blue"], "multi_select": True}
    return await ask("clarify", questions=[colours, {"qid": "why", "question": "Why?"}, {"qid": "when", "question": "When?"}])


async def approval():
    return await ask("approval", request_id="1", command="rm -r old", choices=["once", "deny"])


async def late_idle(then=None):
    await emit("tool.start", tool_id="1", name="terminal")
    await emit("session.info", running=False)
    await (then or asyncio.sleep(0))
    await emit("tool.complete", tool_id="1", name="terminal")
    return "done"


async def late_idle_and_approval():
    return await late_idle(approval())


async def turn(text):
    session["generation"] += 1
    rows.append({"role": "user", "content": [{"type": "text", "text": text}]})
    await emit("message.start", input=text)
    try:
        reply, outcome = await globals()[text.removeprefix("unheard ")](), "completed"
    except asyncio.CancelledError:
        reply, outcome = None, "cancelled"
    rows.append({"role": "assistant", "content": reply or ""})
    session["turn"] = None
    await emit("message.complete", text=reply, outcome=outcome)


async def call(client, method, params):
    if CANONICAL and method in PARAMS and set(params) != PARAMS[method]:
        raise Refusal(4001, "invalid_params")
    if CANONICAL and params.get("execution_generation", session["generation"]) != session["generation"]:
        raise Refusal(4001, "stale_generation")
    match method:
        case "runtime.describe" if CANONICAL:
            return {}
        case "client.capabilities" | "session.title":
            return {}
        case "profiles.list":
            return {"profiles": [{"name": "default", "canonical_session": {"id": SESSION} if session["exists"] else None}]}
        case "session.active_list" if not CANONICAL:
            return {"sessions": [{"id": SESSION, "title": "Bot Chat", "status": "working" if session["turn"] else "idle"}]}
        case "session.create":
            session["exists"] = True
            subscribers.update([] if CANONICAL else [client])
            return {"session_id": SESSION}
        case "session.resume" if not session["exists"]:
            raise Refusal(4007, "not_found")
        case "session.resume":
            subscribers.add(client)
            position = {"replay_epoch": INSTANCE, "last_sequence": len(log), "execution_generation": session["generation"]}
            state = {"running": bool(session["turn"]), "prompts": [*prompts.values()], "open_requests": [*requests.values()]}
            return {"session_id": SESSION, "messages": rows, **state, **(position if CANONICAL else {})}
        case "session.events.since":
            return {"events": log[params["last_sequence"] :]}
        case "prompt.submit" if client not in subscribers:
            raise Refusal(4001, "permission_denied")
        case "prompt.submit":
            name = params.get("submission_id", secrets.token_hex(4))
            if name not in submissions:
                submissions.add(name)
                session["turn"] = asyncio.create_task(turn(params["text"]))
                if params["text"].startswith("unheard "):
                    await hang_up()
            return {"status": "admitted"}
        case "session.interrupt":
            session["turn"].cancel()
            return {}
        case "approval.respond" | "clarify.respond":
            answers[params["prompt_id"]].set_result(params.get("choice") or params["answer"])
            return {"status": "resolved"}
        case "test.push":
            await client.send_text(params["text"])
            return {}
        case "test.close":
            await client.close(params["code"], params["reason"])
            raise WebSocketDisconnect
    raise Refusal(-32601, "unknown")


def note(frame):
    with open("/tmp/frames.jsonl", "a") as frames:
        print(json.dumps(frame), file=frames)


@app.websocket("/api/ws")
async def rpc(client: WebSocket):
    offered = {name.removeprefix("hermes-gateway-ticket.") for name in client.scope["subprotocols"]}
    ticket = tickets & offered
    tickets.difference_update(ticket)
    if not (ticket and "origin" not in client.headers if CANONICAL else client.query_params.get("token") == TOKEN):
        return await client.close()
    await client.accept("hermes-gateway-v1" if CANONICAL else None)
    await client.send_json({"jsonrpc": "2.0", "method": "event", "params": {"type": "gateway.ready", "payload": {"instance": INSTANCE}}})
    try:
        while True:
            note(frame := await client.receive_json())
            if "method" not in frame:
                answers.pop(frame["id"], asyncio.Future()).set_result(frame.get("result") or frame["error"]["code"])
                continue
            try:
                is_for_another = (frame.get("params") or {}).get("profile", "default") != "default"
                if CANONICAL and is_for_another and not any(name.startswith("host-") for name in ticket):
                    raise Refusal(4003, "profile_mismatch")
                outcome = {"result": await call(client, frame["method"], frame.get("params") or {})}
            except Refusal as refusal:
                code, reason = refusal.args
                outcome = {"error": {"code": code, "message": reason, "data": {"reason": reason}}}
            await client.send_json({"jsonrpc": "2.0", "id": frame["id"], **outcome})
    except WebSocketDisconnect as end:
        note({"closed": end.code})
    finally:
        subscribers.discard(client)


@app.websocket("/api/echo")
async def echo_socket(client: WebSocket):
    await client.accept("echo" if "echo" in client.scope["subprotocols"] else None)
    await client.send_json({"query": client.url.query, "offered": client.scope["subprotocols"]})
    await client.send_bytes(await client.receive_bytes())
    await client.close(4321, "enough")


@app.post("/api/echo")
async def echo(request: Request):
    note({"query": request.url.query, "headers": dict(request.headers)})
    return Response(await request.body(), 201, {"X-Own": f"token {TOKEN}"})


@app.get("/api/status")
async def status():
    return {"hermes_home": HOME, "version": "scripted"}


async def main():
    port = int(sys.argv[-1]) if "--port" in sys.argv else 0
    listener = socket.create_server(("127.0.0.1", port))
    port = listener.getsockname()[1]

    async def control(reader, writer):
        request = json.loads(await reader.readline() or "{}")
        result = {"state": "ready", "api_origin": f"http://127.0.0.1:{port}", "instance_id": INSTANCE}
        result["served_profiles"] = [{"home": HOME, "profile_id": HOME}]
        scope = request.get("params", {}).pop("scope", "profile")
        if request.get("params") == {"profile_id": HOME, "instance_id": INSTANCE, "purpose": "interactive"}:
            tickets.add(ticket := f"{scope}-{secrets.token_urlsafe(32)}")
            result = {"ticket": ticket}
        writer.write(json.dumps({"ok": True, "result": result}).encode() + b"\n")
        writer.close()

    if CANONICAL:
        os.umask(0o077)
        await asyncio.start_unix_server(control, CONTROL)
    print(f"HERMES_BACKEND_READY port={port}", flush=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="error")).serve([listener])


asyncio.run(main())
