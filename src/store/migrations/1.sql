-- docs/storage.md explains these. A released migration is never edited.
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE saved (name TEXT PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE metrics (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, precision REAL NOT NULL);
CREATE TABLE series (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, node TEXT NOT NULL, detail TEXT NOT NULL,
    gpu_index INTEGER NOT NULL, instance INTEGER NOT NULL
);
CREATE INDEX series_by_name ON series (kind, name);
CREATE INDEX series_by_node ON series (node);
CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, window INTEGER NOT NULL, frames INTEGER NOT NULL, sealed_blocks INTEGER NOT NULL
);
CREATE TABLE journal (key INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE chunks (key INTEGER PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY, workload TEXT NOT NULL, run REAL NOT NULL, alias TEXT, name TEXT, user TEXT, team TEXT,
    started_at REAL, ended_at REAL, details TEXT
);
CREATE INDEX runs_by_workload ON runs (workload);
CREATE INDEX runs_by_alias ON runs (alias) WHERE alias IS NOT NULL;
CREATE INDEX runs_by_end ON runs (ended_at);
CREATE TABLE holds (
    run INTEGER, series INTEGER, since REAL, until REAL, instance TEXT, PRIMARY KEY (run, series, since)
) WITHOUT ROWID;
CREATE TABLE places (id INTEGER PRIMARY KEY, node TEXT NOT NULL, model TEXT NOT NULL, UNIQUE (node, model));
CREATE TABLE ledger (
    hour INTEGER, run INTEGER, place INTEGER, first_at REAL, last_at REAL, held REAL, busy REAL, idle REAL,
    unobserved REAL, free REAL, unavailable REAL, unknown REAL, energy REAL, PRIMARY KEY (hour, run, place)
) WITHOUT ROWID;
CREATE INDEX ledger_by_run ON ledger (run) WHERE run > 0;

CREATE TABLE findings (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, gpu TEXT, since REAL NOT NULL, closed_at REAL, details TEXT NOT NULL
);
CREATE INDEX findings_by_end ON findings (closed_at);
CREATE INDEX findings_by_gpu ON findings (gpu) WHERE gpu IS NOT NULL;
