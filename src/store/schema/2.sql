-- Every paid reply, by a hash of the judge's name and the request. `reply` is JSON.
CREATE TABLE answers (
    request TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    trajectory_id TEXT NOT NULL,
    reply TEXT NOT NULL,
    stored_at TEXT NOT NULL
) STRICT;

CREATE TABLE samples (name TEXT PRIMARY KEY, body TEXT NOT NULL, stored_at TEXT NOT NULL) STRICT;

-- The history of known-answer checks. `body` is JSON.
CREATE TABLE checks (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

-- Whether the reviewer has had the run open with nothing hidden.
ALTER TABLE visits ADD COLUMN unveiled INTEGER NOT NULL DEFAULT 1;
CREATE INDEX visits_by_trajectory ON visits (trajectory_id);
