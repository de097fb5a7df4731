-- A node has an id that lasts, and its name is a label. Until now the name was the id.
CREATE TABLE nodes (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, cluster TEXT, seen_at REAL NOT NULL, details TEXT
) WITHOUT ROWID;
CREATE INDEX nodes_by_name ON nodes (name);
INSERT INTO nodes
SELECT node, node, NULL, coalesce((SELECT value FROM facts WHERE name = 'written_at'), 0), NULL
FROM (SELECT node FROM places UNION SELECT node FROM series WHERE kind IN ('gpu', 'node'));

-- Time in an imported place is known from a scheduler's accounts alone: no hub watched the node then.
CREATE TABLE new_places (
    id INTEGER PRIMARY KEY, node TEXT NOT NULL, model TEXT NOT NULL, instance_type TEXT NOT NULL,
    is_imported INTEGER NOT NULL, UNIQUE (node, model, instance_type, is_imported)
);
INSERT INTO new_places SELECT id, node, model, '', 0 FROM places;
DROP TABLE places;
ALTER TABLE new_places RENAME TO places;

DROP TRIGGER run_changes_hands;
ALTER TABLE runs RENAME COLUMN team TO group_name;
ALTER TABLE runs ADD COLUMN partition_name TEXT;
UPDATE runs SET partition_name = details ->> 'partition' WHERE json_valid(details) AND details ->> 'partition' NOT NULL;

-- A line's group_id is the group at that time, or 0 to follow its run's.
-- An activity is summed over the GPU-seconds in which it was measured.
CREATE TABLE group_names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE new_ledger (
    hour INTEGER, run INTEGER, place INTEGER, group_id INTEGER, first_at REAL, last_at REAL,
    held REAL, busy REAL, idle REAL, unobserved REAL, free REAL, unavailable REAL, unknown REAL, energy REAL,
    sm REAL DEFAULT 0, sm_seconds REAL DEFAULT 0, tensor REAL DEFAULT 0, tensor_seconds REAL DEFAULT 0,
    dram REAL DEFAULT 0, dram_seconds REAL DEFAULT 0,
    PRIMARY KEY (hour, run, place, group_id)
) WITHOUT ROWID;
INSERT INTO new_ledger
SELECT hour, run, place, 0, first_at, last_at, held, busy, idle, unobserved, free, unavailable, unknown, energy,
    0, 0, 0, 0, 0, 0 FROM ledger;
DROP TABLE ledger;
ALTER TABLE new_ledger RENAME TO ledger;
CREATE INDEX ledger_by_run ON ledger (run) WHERE run > 0;

-- An hour's lines are summed by all that a report groups by or a price depends on, but the node and the run.
CREATE TABLE sum_keys (
    id INTEGER PRIMARY KEY, is_held INTEGER NOT NULL, user TEXT NOT NULL, group_name TEXT NOT NULL,
    partition_name TEXT NOT NULL, model TEXT NOT NULL, instance_type TEXT NOT NULL,
    UNIQUE (is_held, user, group_name, partition_name, model, instance_type)
);
DROP TABLE sums;
CREATE TABLE sums (
    hour INTEGER, key INTEGER, first_at REAL, last_at REAL,
    held REAL, busy REAL, idle REAL, unobserved REAL, free REAL, unavailable REAL, unknown REAL, energy REAL,
    sm REAL DEFAULT 0, sm_seconds REAL DEFAULT 0, tensor REAL DEFAULT 0, tensor_seconds REAL DEFAULT 0,
    dram REAL DEFAULT 0, dram_seconds REAL DEFAULT 0,
    PRIMARY KEY (hour, key)
) WITHOUT ROWID;
INSERT OR IGNORE INTO unsummed SELECT DISTINCT hour FROM ledger;
CREATE TRIGGER run_changes_hands AFTER UPDATE OF user, group_name, partition_name ON runs
WHEN (old.user, old.group_name, old.partition_name) IS NOT (new.user, new.group_name, new.partition_name) BEGIN
    INSERT OR IGNORE INTO unsummed SELECT hour FROM ledger WHERE run = new.id AND run > 0;
END;

ALTER TABLE findings ADD COLUMN node TEXT;
ALTER TABLE findings ADD COLUMN workload TEXT;
UPDATE findings SET node = details ->> 'node', workload = details ->> 'workload' WHERE json_valid(details);
UPDATE findings SET details = json_set(details, '$.subject', gpu || '@' || node)
WHERE node NOT NULL AND details ->> 'subject' = gpu;
CREATE INDEX findings_by_node ON findings (node) WHERE node IS NOT NULL;
CREATE INDEX findings_by_workload ON findings (workload) WHERE workload IS NOT NULL;

UPDATE facts SET name = replace(name, 'past_', 'backfill_') WHERE name IN ('past_from', 'past_written_at');

-- What each receiver has yet to be told. Number 0 only shows that it is known.
CREATE TABLE notices (receiver TEXT, number INTEGER, data TEXT NOT NULL, PRIMARY KEY (receiver, number));

CREATE INDEX runs_by_name ON runs (name, ended_at);
CREATE INDEX runs_by_user ON runs (user, ended_at);

-- What happened to nodes, found by comparing each one's state with its last. A backfill has states of its own.
CREATE TABLE node_states (node TEXT, is_backfill INTEGER, at REAL NOT NULL, state TEXT NOT NULL, PRIMARY KEY (node, is_backfill));
CREATE TABLE node_events (at REAL NOT NULL, node TEXT NOT NULL, kind TEXT NOT NULL, gpu TEXT, summary TEXT NOT NULL);
CREATE INDEX node_events_by_time ON node_events (at);

-- A closed month, with the prices that it keeps. The ids are in the order of closing.
CREATE TABLE closings (
    id INTEGER PRIMARY KEY, month INTEGER NOT NULL UNIQUE, since REAL NOT NULL, until REAL NOT NULL,
    closed_at REAL NOT NULL, may_differ INTEGER NOT NULL, currency TEXT NOT NULL, prices TEXT NOT NULL
);
-- The summary is the document without its jobs, which can be a thousand times as long.
CREATE TABLE statements (month INTEGER PRIMARY KEY, summary TEXT NOT NULL, document TEXT NOT NULL);
-- What closed statements have charged for each run's time in a month, adjustments included.
CREATE TABLE billed (
    month INTEGER, run INTEGER, group_name TEXT, held REAL NOT NULL, unpriced REAL NOT NULL, cost REAL NOT NULL,
    PRIMARY KEY (month, run, group_name)
) WITHOUT ROWID;
CREATE TRIGGER closed_month_changes BEFORE INSERT ON unsummed BEGIN
    UPDATE closings SET may_differ = 1 WHERE NOT may_differ AND new.hour * 3600 < until AND new.hour * 3600 + 3600 > since;
END;

-- How long a model was at each level of demand in an hour. The figures after `peak` are in GPU-seconds.
CREATE TABLE demand (
    hour INTEGER, model TEXT, level REAL, first_at REAL, last_at REAL, seconds REAL, peak REAL,
    gpus REAL, in_service REAL, held REAL, waiting REAL, stranded REAL, curable REAL, PRIMARY KEY (hour, model, level)
) WITHOUT ROWID;

-- Personal tokens and browser sessions, each kept as its hash. One with no user came from the hub's own token.
CREATE TABLE credentials (
    id TEXT PRIMARY KEY, digest TEXT NOT NULL, is_session INTEGER NOT NULL, way TEXT NOT NULL, user TEXT, note TEXT,
    group_names TEXT NOT NULL, parent TEXT, created_at REAL NOT NULL, expires_at REAL, last_used_at REAL
) WITHOUT ROWID;
-- Who changed what.
CREATE TABLE audit (at REAL NOT NULL, user TEXT, way TEXT NOT NULL, address TEXT, action TEXT NOT NULL, subject TEXT, note TEXT);
