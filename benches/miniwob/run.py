"""Runs the scripted solvers on MiniWoB++, and prints a row for each kind of task. A screen has to be running.

The tasks are those of the installed package, with their own time limits. All that is added to a page is a seed, and a
report of its reward to this server. Name tasks to run only those.
"""

import functools
import http.server
import importlib.util
import pathlib
import queue
import sys
import threading
import traceback
import urllib.parse

from bot import Bot
from solvers import SOLVERS

SEEDS = range(5)
MAX_CALLS = 100
PORT = 8003

HOOK = """<script>{
  Math.seedrandom(location.search);
  const end = core.endEpisode;
  core.endEpisode = (reward, ...rest) => { navigator.sendBeacon(`/${location.search}&${reward}`); end(reward, ...rest) };
}</script>"""

rewards: queue.Queue[tuple[str, float]] = queue.Queue()


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if ".html?" not in self.path:
            return super().do_GET()
        page = pathlib.Path(self.translate_path(self.path)).read_bytes()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page + HOOK.encode())

    def do_POST(self) -> None:
        episode, reward = urllib.parse.urlsplit(self.path).query.split("&")
        rewards.put((episode, float(reward)))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def play(bot: Bot, task: str, seed: int) -> bool:
    episode, bot.calls_left = f"{task}-{seed}", MAX_CALLS
    try:
        bot.do(("goto", None, f"http://127.0.0.1:{PORT}/miniwob/{task}.html?{episode}"))
        bot.read()
        bot.do(bot.click("START"))
        bot.read()
        SOLVERS[task](bot)
        while (outcome := rewards.get(timeout=3))[0] != episode:
            pass
        assert outcome[1] == 1, f"the reward is {outcome[1]}"
    except Exception:  # noqa: BLE001 - any failure of a solver is a lost episode
        print(episode, *bot.lines, traceback.format_exc(limit=-2), sep="\n", file=sys.stderr)
        return False
    return True


def main() -> None:
    package = importlib.util.find_spec("miniwob")
    assert package and package.origin
    handler = functools.partial(Handler, directory=str(pathlib.Path(package.origin).with_name("html")))
    threading.Thread(target=http.server.ThreadingHTTPServer(("127.0.0.1", PORT), handler).serve_forever, daemon=True).start()
    bot = Bot()
    solved = {task: sum(play(bot, task, seed) for seed in SEEDS) for task in sys.argv[1:] or SOLVERS}
    print(f"| Kinds of task solved on every seed, of {len(solved)} | {list(solved.values()).count(len(SEEDS))} | | | |")
    print(f"| Episodes solved, of {len(solved) * len(SEEDS)} | {sum(solved.values())} | | | |")
    for task, count in solved.items():
        if count < len(SEEDS):
            print(f"| {task}, of {len(SEEDS)} | {count} | | | |")


main()
