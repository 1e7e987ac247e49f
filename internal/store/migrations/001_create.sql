-- Times are Unix nanoseconds and durations nanoseconds. Captures and requests
-- have no index that a new row must update, so a commit only appends; terms is
-- filled in batches instead.

CREATE TABLE captures (
    id           INTEGER PRIMARY KEY,
    received_at  INTEGER NOT NULL,
    method       TEXT    NOT NULL,
    target       TEXT    NOT NULL,
    size         INTEGER NOT NULL,
    source       TEXT    NOT NULL,
    via          TEXT    NOT NULL,
    endpoint     TEXT    NOT NULL,
    provider     TEXT    NOT NULL,
    event_type   TEXT    NOT NULL,
    event_id     TEXT    NOT NULL,
    object_id    TEXT    NOT NULL,
    verdict      TEXT    NOT NULL,
    reason       TEXT    NOT NULL,
    secret       TEXT    NOT NULL, -- a label
    duplicate_of INTEGER NOT NULL,
    flags        INTEGER NOT NULL,
    answered     INTEGER NOT NULL
);

-- head is a list of length-prefixed strings. body is the start of the body,
-- which goes on in body_parts when more is set. A text search reads only this
-- table, so head repeats the target and the event; opaque marks the rows that
-- it cannot judge from head and body alone.
CREATE TABLE requests (
    id     INTEGER PRIMARY KEY,
    more   INTEGER NOT NULL,
    opaque INTEGER NOT NULL,
    head   BLOB    NOT NULL,
    body   BLOB    NOT NULL
);

CREATE TABLE body_parts (
    capture_id INTEGER NOT NULL,
    part       INTEGER NOT NULL,
    bytes      BLOB    NOT NULL,
    PRIMARY KEY (capture_id, part)
);

-- The name that an imported capture came with.
CREATE TABLE imports (
    id  INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE
);

-- A capture with no row here is "received" and has no attempt.
CREATE TABLE deliveries (
    id       INTEGER PRIMARY KEY,
    endpoint TEXT    NOT NULL DEFAULT '',
    state    TEXT    NOT NULL DEFAULT 'received',
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    status   INTEGER NOT NULL DEFAULT 0,
    took     INTEGER NOT NULL DEFAULT 0,
    error    TEXT    NOT NULL DEFAULT '',
    next_at  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX deliveries_open ON deliveries (state, endpoint, next_at)
    WHERE state <> 'received' AND state <> 'delivered';

CREATE TABLE attempts (
    id         INTEGER PRIMARY KEY,
    capture_id INTEGER NOT NULL,
    kind       TEXT    NOT NULL,
    url        TEXT    NOT NULL,
    who        TEXT    NOT NULL,
    why        TEXT    NOT NULL,
    changes    BLOB    NOT NULL,
    faults     BLOB    NOT NULL,
    started_at INTEGER NOT NULL,
    connect    INTEGER NOT NULL,
    took       INTEGER NOT NULL,
    outcome    TEXT    NOT NULL,
    error      TEXT    NOT NULL,
    judgement  TEXT    NOT NULL,
    flags      INTEGER NOT NULL,
    status     INTEGER NOT NULL,
    headers    BLOB    NOT NULL,
    body       BLOB    NOT NULL
);
CREATE INDEX attempts_by_capture ON attempts (capture_id);
CREATE INDEX attempts_in_flight ON attempts (id) WHERE outcome = 'in-flight';

CREATE TABLE marks (
    capture_id INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    kind       TEXT    NOT NULL,
    text       TEXT    NOT NULL
);
CREATE INDEX marks_by_capture ON marks (capture_id);

CREATE TABLE labels (
    id     INTEGER PRIMARY KEY,
    note   TEXT    NOT NULL,
    tags   BLOB    NOT NULL,
    pinned INTEGER NOT NULL
);

-- Bit n of bits says that capture block * 64 + n may have the field and value
-- behind hash. names lists the values of the fields that have few.
CREATE TABLE terms (
    hash  INTEGER NOT NULL,
    block INTEGER NOT NULL,
    bits  INTEGER NOT NULL,
    PRIMARY KEY (hash, block)
) WITHOUT ROWID;

CREATE TABLE names (
    field TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (field, value)
) WITHOUT ROWID;

-- One row. Ids are never used twice, so deleted turns the last id into a count.
CREATE TABLE progress (
    indexed   INTEGER NOT NULL, -- the last id that terms covers
    deleted   INTEGER NOT NULL,
    importing INTEGER NOT NULL -- the first id of an import that has committed only a part, or 0
);
INSERT INTO progress VALUES (0, 0, 0);

CREATE TABLE tunnel_log (
    at      INTEGER NOT NULL,
    kind    TEXT    NOT NULL,
    state   TEXT    NOT NULL,
    url     TEXT    NOT NULL,
    message TEXT    NOT NULL
);
