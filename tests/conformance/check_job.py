"""Validates a job's trials with Harbor's own models, and asks the server of `harbor view` to list them."""

import sys
from pathlib import Path

from fastapi.testclient import TestClient
from harbor.models.trajectories import Trajectory
from harbor.models.trial.config import TrialConfig
from harbor.models.trial.result import TrialResult
from harbor.viewer.server import create_app

job = Path(sys.argv[1])
trials = [path for path in job.iterdir() if path.is_dir()]
for trial in trials:
    Trajectory.model_validate_json((trial / "agent/trajectory.json").read_text())
    TrialConfig.model_validate_json((trial / "config.json").read_text())
    TrialResult.model_validate_json((trial / "result.json").read_text())

viewer = TestClient(create_app(job.parent))
assert job.name in [item["name"] for item in viewer.get("/api/jobs").json()["items"]]
listed = viewer.get(f"/api/jobs/{job.name}/trials").json()["items"]
print(f"{len(trials)} valid, {sum(item['reward'] == 1 for item in listed)} listed")
