"""Turn scripts: what the scripted model says in each run.

`turns/<trial name>.toml` holds:

    model        the model's name
    reward       the reward that the run must end with
    parser       "json" (the default) or "xml"
    raw_content  true to record replies as text, without tool calls

and one `[[turn]]` table for each reply:

    sees            text that must be in the output that this reply answers
    analysis, plan  the model's words
    calls           command lines, or tables of `run` (a command line) or
                    `keys` (sent as is) with a `duration` in seconds
    done            true to declare the task complete
    think           seconds to wait before replying
    reply           a whole reply, sent as is, in place of the fields above
"""

import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_DURATION = 0.5


@dataclass
class Turn:
    sees: str = ""
    analysis: str = ""
    plan: str = ""
    calls: list[str | dict] = field(default_factory=list)
    done: bool = False
    think: float = 0.5
    reply: str | None = None

    def render(self, parser: str) -> str:
        if self.reply is not None:
            return self.reply
        return self._xml() if parser == "xml" else self._json()

    def _commands(self) -> list[dict]:
        calls = [{"run": call} if isinstance(call, str) else call for call in self.calls]
        return [
            {
                "keystrokes": call["keys"] if "keys" in call else call["run"] + "\n",
                "duration": call.get("duration", DEFAULT_DURATION),
            }
            for call in calls
        ]

    def _json(self) -> str:
        reply = {
            "analysis": self.analysis,
            "plan": self.plan,
            "commands": self._commands(),
            "task_complete": self.done,
        }
        return json.dumps(reply, indent=2)

    def _xml(self) -> str:
        # Terminus decodes no entities, so nothing is escaped.
        commands = "".join(
            f'<keystrokes duration="{command["duration"]}">{command["keystrokes"]}</keystrokes>\n'
            for command in self._commands()
        )
        return (
            "<response>\n"
            f"<analysis>\n{self.analysis}\n</analysis>\n"
            f"<plan>\n{self.plan}\n</plan>\n"
            f"<commands>\n{commands}</commands>\n"
            f"<task_complete>{json.dumps(self.done)}</task_complete>\n"
            "</response>"
        )


@dataclass
class Script:
    trial: str
    turns: list[Turn]
    model: str
    reward: float
    parser: str = "json"
    raw_content: bool = False

    @classmethod
    def load(cls, path: Path) -> "Script":
        fields = tomllib.loads(path.read_text())
        turns = [Turn(**turn) for turn in fields.pop("turn")]
        return cls(trial=path.stem, turns=turns, **fields)

    @property
    def task(self) -> str:
        return self.trial.partition("__")[0]
