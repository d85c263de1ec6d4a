ALTER TABLE conversations ADD COLUMN owner_name TEXT;
CREATE INDEX conversations_by_age ON conversations (updated_at);
CREATE INDEX conversations_without_session ON conversations (updated_at) WHERE session IS NULL;

-- Outlives the conversations that it speaks of.
CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    person TEXT NOT NULL,
    name TEXT,
    conversation TEXT NOT NULL,
    event TEXT NOT NULL, -- tool or approval
    tool TEXT NOT NULL,
    arguments TEXT, -- JSON
    outcome TEXT NOT NULL,
    decided_by TEXT
);
CREATE INDEX audit_by_time ON audit (at, id);

CREATE TABLE usage (
    day BIGINT NOT NULL, -- Days since 1970, in UTC
    owner TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, owner)
);
