CREATE TABLE sums (
    hour INTEGER, run INTEGER, place INTEGER, first_at REAL, last_at REAL, held REAL, busy REAL, idle REAL,
    unobserved REAL, free REAL, unavailable REAL, unknown REAL, energy REAL, PRIMARY KEY (hour, run, place)
) WITHOUT ROWID;
CREATE TABLE unsummed (hour INTEGER PRIMARY KEY);
INSERT INTO unsummed SELECT DISTINCT hour FROM ledger;

CREATE TRIGGER run_changes_hands AFTER UPDATE OF user, team ON runs
WHEN old.user IS NOT new.user OR old.team IS NOT new.team BEGIN
    INSERT OR IGNORE INTO unsummed SELECT hour FROM ledger WHERE run = new.id AND run > 0;
END;
