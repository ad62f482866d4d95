"""A chat completions endpoint on 127.0.0.1 that answers from turn scripts."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from script import Script


class Endpoint(ThreadingHTTPServer):
    """Serves each script under its own URL, and notes where a run departs from it."""

    def __init__(self, scripts: list[Script]):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripts = {script.trial: script for script in scripts}
        self.problems: list[str] = []

    def base_url(self, script: Script) -> str:
        return f"http://127.0.0.1:{self.server_port}/{script.trial}/v1"

    def answer(self, trial: str, messages: list[dict]) -> str | None:
        """The reply that continues this conversation, or None if the script has ended."""
        script = self.scripts[trial]
        played = sum(message["role"] == "assistant" for message in messages)
        if played >= len(script.turns):
            self.problems.append(f"{trial}: the script has no turn {played + 1}")
            return None
        turn, output = script.turns[played], messages[-1]["content"]
        if turn.sees not in output:
            self.problems.append(f"{trial}: turn {played + 1} expects {turn.sees!r} in:\n{output}")
        time.sleep(turn.think)
        return turn.render(script.parser)


class Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(self.path.split("/")[1], request["messages"])
        if reply is None:
            self.send_error(400, "the script has ended")
            return
        body = json.dumps(completion(request, reply)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def completion(request: dict, reply: str) -> dict:
    # There is no tokenizer: four characters count as a token.
    prompt_tokens = sum(len(message["content"]) for message in request["messages"]) // 4
    reply_tokens = len(reply) // 4
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "choices": [
            {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": reply_tokens,
            "total_tokens": prompt_tokens + reply_tokens,
        },
    }
