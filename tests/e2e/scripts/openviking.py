"""With `stand-in`, the routes of OpenViking that our tools use. With `models`, the models that the real one needs."""

import json
import sys
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

files = {}


def embed(text):
    vector = [0.001] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector


def model(route, body):
    if route.endswith("embeddings"):
        texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
        data = [{"index": index, "embedding": embed(text)} for index, text in enumerate(texts)]
        return {"data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}
    return {"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Notes."}}]}


def viking(route, body, user):
    own = {uri: text for uri, text in files.items() if uri.startswith(f"viking://user/{user}/")}
    uri = body.get("uri", "").replace("~", f"user/{user}")
    if route.endswith("content/write"):
        files[uri] = body["content"]
        return {"uri": uri}
    if route.endswith("search/find"):
        words = set(body["query"].split())
        return {"memories": [{"uri": uri, "score": len(words & set(text.split()))} for uri, text in own.items()]}
    if route.endswith(("fs/ls", "fs/tree")):
        return [{"uri": found} for found in own if found.startswith(uri)]
    return {"isDir": False} if route.endswith("fs/stat") and own[uri] else own[uri]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        body.update(parse_qsl(url.query))
        status, user = 200, self.headers["X-API-Key"] or self.headers["X-OpenViking-User"]
        try:
            is_model = sys.argv[1] == "models"
            reply = model(url.path, body) if is_model else {"status": "ok", "result": viking(url.path, body, user)}
        except KeyError:
            status, reply = 404, {"status": "error", "error": {"message": "not found"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
