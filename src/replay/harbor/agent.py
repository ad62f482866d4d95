"""A Harbor agent that makes recorded calls again. trajlens writes it out for `harbor run`."""

import asyncio
import json
import shlex
import time
from pathlib import Path

from harbor.agents.base import BaseAgent
from harbor.agents.terminus_2.tmux_session import TmuxSession
from harbor.models.trial.paths import EnvironmentPaths

SESSION = "terminus-2"
LOOK = f"tmux display -p -t {SESSION} '#{{pane_pid}}' && cat /proc/[0-9]*/stat 2> /dev/null"
# A program that does nothing for this many seconds is waiting for a client or a key.
STILLNESS = 2
# A command stops itself at its limit; Harbor steps in only if that fails.
SPARE_SECONDS = 60


class ReplayError(Exception):
    pass


class Replay(BaseAgent):
    @staticmethod
    def name():
        return "trajlens-replay"

    def version(self):
        return "1"

    async def setup(self, environment):
        trial = json.loads((environment.trial_paths.trial_dir / "config.json").read_text())
        self.calls = json.loads(Path(trial["task"]["path"]).with_suffix(".json").read_text())
        self.environment = environment
        self.reopened = False
        if any(call["kind"] == "keys" for call in self.calls):
            await self.open_terminal()

    async def run(self, instruction, environment, context):
        for call in self.calls:
            try:
                await (self.type_keys if call["kind"] == "keys" else self.run_program)(call)
            except Exception as error:
                raise ReplayError(f"call {call['address']} could not be replayed: {error}") from error

    async def open_terminal(self):
        self.terminal = TmuxSession(
            session_name=SESSION,
            environment=self.environment,
            logging_path=EnvironmentPaths.agent_dir / "terminus_2.pane",
            local_asciinema_recording_path=None,
            remote_asciinema_recording_path=None,
            user=self.environment.default_user,
        )
        await self.terminal.start()

    async def type_keys(self, call):
        try:
            await self.terminal.send_keys(call["keys"], min_timeout_sec=call["gap"])
        except RuntimeError:
            # Terminus-2 normally works in a nested shell, so it survives one exit.
            if self.reopened or await self.terminal.is_session_alive():
                raise
            self.reopened = True
            await self.open_terminal()
            await self.terminal.send_keys(call["keys"], min_timeout_sec=call["gap"])
        await self.let_finish(call)

    async def let_finish(self, call):
        start = last_progress = time.monotonic()
        previous = None
        while time.monotonic() - start < call["overtime"] and (programs := await self.foreground()):
            state = programs, await self.terminal.capture_pane()
            sleeping = any(name == "sleep" for name, _ in programs.values())
            if state != previous or (sleeping and call["sleep_is_work"]):
                last_progress = time.monotonic()
            elif time.monotonic() - last_progress >= STILLNESS:
                return
            previous = state
            await asyncio.sleep(0.25)

    async def foreground(self):
        """The name and processor times of each program that holds the terminal, the shell aside."""
        result = await self.environment.exec(LOOK, user=self.environment.default_user)
        shell, _, lines = (result.stdout or "").partition("\n")
        processes = {}
        for line in lines.splitlines():
            pid, _, rest = line.partition(" (")
            name, _, fields = rest.rpartition(") ")
            if len(fields := fields.split()) > 14:
                processes[pid] = name, fields
        if shell not in processes:
            return {}
        # After the name come the state, parent, group, session, terminal and its foreground group.
        group = processes.pop(shell)[1][5]
        return {pid: (name, f[11:15]) for pid, (name, f) in processes.items() if f[2] == group}

    async def run_program(self, call):
        # Redirected, since some back ends wait for background processes to close the output.
        command = f"{shlex.join(call['arguments'])} >> {EnvironmentPaths.agent_dir}/calls.log 2>&1"
        start = time.monotonic()
        result = await self.environment.exec(command, timeout_sec=int(call["timeout"]) + SPARE_SECONDS)
        if call["succeeded"] and result.return_code and time.monotonic() - start >= call["timeout"]:
            raise TimeoutError("it ran out of time, though it finished in the recording")
