"""Runs real Terminus-2 under Harbor once for each stop in turns/, in the current folder.

The turns are written as in sample-trajectories/recipe. A call with `stop = VERDICT` makes a trial
in which the model says everything up to that call, and then that the task is complete.
stops.json lists these trials. A script's last stop is its whole run.
"""

import asyncio
import json
import shutil
import sys
import threading
import tomllib
from dataclasses import replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "sample-trajectories" / "recipe"))

from endpoint import Endpoint
from job import run_job
from script import Script, Turn

NUMBERS = "".join(f"{number}\\n" for number in range(1_000_000, 1_002_501))
# Step 1 is the prompt.
FIRST_STEP = 2
TRIALS_AT_ONCE = 7


def make_task(name: str, user: str | None) -> None:
    folder = shutil.copytree(HERE / "task", Path("tasks") / name)
    (folder / "task.toml").write_text(f'[agent]\nuser = "{user}"\n' if user else "")


def stopped(turns: list[Turn], turn: int, call: int) -> list[Turn]:
    """The model takes as long to stop as it would have taken to go on."""
    last = replace(turns[turn], calls=turns[turn].calls[: call + 1])
    think = turns[turn + 1].think if turn + 1 < len(turns) else 0
    return [*turns[:turn], last, Turn(done=True, think=think), Turn(done=True, think=0)]


def main() -> None:
    scripts, stops = [], []
    for path in sorted(HERE.glob("turns/*.toml")):
        fields = tomllib.loads(path.read_text().replace("{numbers}", NUMBERS))
        make_task(path.stem, fields.get("user"))
        turns = [Turn(**turn) for turn in fields["turn"]]
        own = []
        for t, turn in enumerate(turns):
            for c, call in enumerate(turn.calls):
                if isinstance(call, dict) and "stop" in call:
                    trial = f"{path.stem}__{t + FIRST_STEP}-{c}"
                    scripts.append(Script(trial, stopped(turns, t, c), model="scripted", reward=0))
                    own.append({"trial": trial, "at": f"{t + FIRST_STEP}.{c}", "verdict": call["stop"]})
        stops += [stop | {"whole": own[-1]["trial"]} for stop in own]

    with Endpoint(scripts) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        asyncio.run(run_job(scripts, endpoint, Path.cwd(), TRIALS_AT_ONCE))
        endpoint.shutdown()
    if endpoint.problems:
        sys.exit("\n".join(endpoint.problems))
    Path("stops.json").write_text(json.dumps(stops))


if __name__ == "__main__":
    main()
