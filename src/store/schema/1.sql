PRAGMA application_id = 0x74726a6c;

-- The names under which a trajectory was last labelled, to find its labels once its steps change.
CREATE TABLE runs (
    trajectory_id TEXT PRIMARY KEY,
    case_id TEXT NOT NULL,
    task_name TEXT
) STRICT;

-- The whole history of labelling. `body` is JSON: a record, or a draft when `action` says so.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    trajectory_id TEXT NOT NULL REFERENCES runs,
    source TEXT NOT NULL,
    action TEXT NOT NULL, -- import, accept, draft or undo
    body TEXT,
    undoes INTEGER REFERENCES entries,
    stored_at TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_trajectory ON entries (trajectory_id);
CREATE INDEX entries_by_undoes ON entries (undoes) WHERE undoes IS NOT NULL;
CREATE TRIGGER entries_are_never_changed BEFORE UPDATE ON entries
BEGIN SELECT raise(ABORT, 'label history is append-only'); END;
CREATE TRIGGER entries_are_never_deleted BEFORE DELETE ON entries
BEGIN SELECT raise(ABORT, 'label history is append-only'); END;

CREATE VIEW standing_entries AS
SELECT * FROM entries AS entry
WHERE action != 'undo' AND NOT EXISTS (SELECT 1 FROM entries WHERE undoes = entry.id);

-- `task_digest` and `sandbox` are null for a result that arrived in a label file.
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    trajectory_id TEXT NOT NULL REFERENCES runs,
    at TEXT NOT NULL, -- an address, or "end"
    task_digest TEXT,
    sandbox TEXT,
    verdict TEXT NOT NULL,
    reward REAL,
    stored_at TEXT NOT NULL,
    report TEXT -- JSON, with the evaluator's output
) STRICT;
CREATE INDEX verdicts_by_trajectory ON verdicts (trajectory_id);

CREATE TABLE visits (
    reviewer TEXT NOT NULL,
    trajectory_id TEXT NOT NULL,
    microsecond INTEGER NOT NULL,
    PRIMARY KEY (reviewer, trajectory_id)
) STRICT;
