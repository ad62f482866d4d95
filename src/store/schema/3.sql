-- What a model found when it audited a run. `body` is a JSON array, empty if it found nothing.
CREATE TABLE findings (
    trajectory_id TEXT NOT NULL,
    source TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (trajectory_id, source)
) STRICT;

CREATE TABLE tags (trajectory_id TEXT NOT NULL, tag TEXT NOT NULL, PRIMARY KEY (trajectory_id, tag)) STRICT;

CREATE TABLE filters (name TEXT PRIMARY KEY, query TEXT NOT NULL) STRICT;
