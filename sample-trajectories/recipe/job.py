"""Runs the turn scripts as one Harbor job. If all go as scripted, the job replaces runs/.

Started by `record`, in the folder that holds tasks/.
"""

import asyncio
import shutil
import sys
import tempfile
import threading
from pathlib import Path

from harbor.job import Job
from harbor.models.job.config import JobConfig
from harbor.models.trial.config import AgentConfig, TaskConfig, TrialConfig
from harbor.models.trial.result import TrialResult

from endpoint import Endpoint
from script import Script

RUNS = Path("runs")
KEPT = [
    "config.json",
    "result.json",
    "*/config.json",
    "*/lock.json",
    "*/result.json",
    "*/agent/trajectory.json",
    "*/verifier/*",
]
# Stands in for the recording folders wherever Harbor wrote an absolute path.
NEUTRAL_ROOT = "/sample-trajectories"


def task_config(task: str) -> TaskConfig:
    return TaskConfig(path=Path("tasks") / task)


def agent_config(script: Script, endpoint: Endpoint) -> AgentConfig:
    kwargs = {
        "api_base": endpoint.base_url(script),
        "parser_name": script.parser,
        "record_terminal_session": False,
        "llm_kwargs": {"api_key": "unused"},
        "model_info": {
            "max_input_tokens": 32000,
            "max_output_tokens": 4096,
            "input_cost_per_token": 0,
            "output_cost_per_token": 0,
        },
    }
    if script.raw_content:
        kwargs["trajectory_config"] = {"raw_content": True}
    return AgentConfig(name="terminus-2", model_name=f"openai/{script.model}", kwargs=kwargs)


async def run_job(scripts: list[Script], endpoint: Endpoint, jobs_dir: Path, at_once: int = 3) -> None:
    class ScriptedJob(Job):
        """One trial for each script, under its name, in place of tasks x agents under random names."""

        def _build_standard_trial_configs(self) -> list[TrialConfig]:
            return [
                TrialConfig(
                    trial_name=script.trial,
                    task=task_config(script.task),
                    agent=agent_config(script, endpoint),
                    trials_dir=self.job_dir,
                    job_id=self.id,
                )
                for script in scripts
            ]

    config = JobConfig(
        job_name=RUNS.name,
        jobs_dir=jobs_dir,
        n_concurrent_trials=at_once,
        quiet=True,
        tasks=[task_config(task) for task in sorted({script.task for script in scripts})],
        agents=[agent_config(script, endpoint) for script in scripts],
    )
    job = await ScriptedJob.create(config)
    await job.run()


def wrong_ending(script: Script, job_dir: Path) -> str | None:
    result = TrialResult.model_validate_json((job_dir / script.trial / "result.json").read_text())
    if result.exception_info:
        return f"{script.trial}: {result.exception_info.exception_message}"
    reward = result.verifier_result.rewards["reward"]
    if reward != script.reward:
        return f"{script.trial}: the reward is {reward}, not {script.reward}"
    return None


def publish(job_dir: Path) -> None:
    """Replaces runs/ with the files worth keeping, without this machine's paths."""
    shutil.rmtree(RUNS, ignore_errors=True)
    for pattern in KEPT:
        for source in job_dir.glob(pattern):
            text = source.read_text()
            for folder in (job_dir.parent, Path.cwd()):
                text = text.replace(folder.as_uri(), f"file://{NEUTRAL_ROOT}")
                text = text.replace(str(folder), NEUTRAL_ROOT)
            target = RUNS / source.relative_to(job_dir)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)


def main() -> None:
    scripts = [Script.load(path) for path in sorted(Path("recipe/turns").glob("*.toml"))]
    jobs_dir = Path(tempfile.mkdtemp(prefix="trajlens-record-")).resolve()
    job_dir = jobs_dir / RUNS.name

    with Endpoint(scripts) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        asyncio.run(run_job(scripts, endpoint, jobs_dir))
        endpoint.shutdown()

    endings = (wrong_ending(script, job_dir) for script in scripts)
    if problems := [*endpoint.problems, *filter(None, endings)]:
        sys.exit("\n".join([*problems, f"{RUNS} is unchanged; the job is in {job_dir}"]))
    publish(job_dir)
    shutil.rmtree(jobs_dir)
    print(f"recorded {len(scripts)} runs")


if __name__ == "__main__":
    main()
