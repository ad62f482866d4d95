-- What a model found when it audited a run. `body` is a JSON array, empty if it found nothing.
CREATE TABLE findings (
    trajectory_id TEXT NOT NULL,
    source TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (trajectory_id, source)
) STRICT;

CREATE TABLE tags (trajectory_id TEXT NOT NULL, tag TEXT NOT NULL, PRIMARY KEY (trajectory_id, tag)) STRICT;

CREATE TABLE filters (name TEXT PRIMARY KEY, query TEXT NOT NULL) STRICT;

-- A verifier's grades. `showing` and `grade` are JSON; the two scores are the grade's over all of its logprobs.
CREATE TABLE readings (
    trajectory_id TEXT NOT NULL,
    verifier TEXT NOT NULL,
    criterion TEXT NOT NULL,
    version TEXT NOT NULL, -- a hash of the model, the prompt and the criterion
    repeat INTEGER NOT NULL,
    showing TEXT NOT NULL,
    continuous REAL,
    discrete REAL,
    shortened INTEGER NOT NULL,
    grade TEXT NOT NULL,
    reasoning TEXT NOT NULL,
    PRIMARY KEY (trajectory_id, verifier, version, repeat, showing)
) STRICT;

-- How runs were scored. The newest decides which readings the list shows. `body` is JSON.
CREATE TABLE recipes (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

-- One row a run for its whole score, where `through` is null, and one for each point of its progress curve.
CREATE VIEW scores AS
SELECT trajectory_id, through, avg(continuous) AS continuous, avg(discrete) AS discrete FROM (
    SELECT trajectory_id, showing ->> '$.through' AS through, avg(continuous) AS continuous, avg(discrete) AS discrete
    FROM readings, (SELECT body FROM recipes ORDER BY id DESC LIMIT 1)
    WHERE verifier = body ->> 'verifier' AND repeat < body ->> 'repeats'
        AND version IN (SELECT value FROM json_each(body, '$.versions'))
        AND (through IS NOT NULL OR (showing != '"alone"') = body ->> 'paired')
    GROUP BY trajectory_id, through, criterion
) GROUP BY trajectory_id, through;
