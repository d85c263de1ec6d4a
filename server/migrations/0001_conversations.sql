-- Times are Unix milliseconds. Columns that hold JSON name their type in store/records.rs.

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT, -- JSON: SessionRef
    last_turn BIGINT NOT NULL,
    told BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX conversations_by_owner ON conversations (owner, updated_at);

CREATE TABLE turns (
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    id BIGINT NOT NULL,
    message_id TEXT NOT NULL,
    text TEXT NOT NULL,
    local BOOLEAN NOT NULL,
    state TEXT NOT NULL, -- JSON: TurnState
    ended BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (conversation, id)
);
CREATE INDEX unfinished_turns ON turns (conversation) WHERE NOT ended;

-- A text that still streams is a row for each batch, at its byte offset; any other part is one row at 0.
CREATE TABLE parts (
    conversation TEXT NOT NULL,
    turn BIGINT NOT NULL,
    id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL, -- text, tool (JSON: ToolRecord) or notice (JSON: Notice)
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, turn, id, at),
    FOREIGN KEY (conversation, turn) REFERENCES turns (conversation, id) ON DELETE CASCADE
);

-- Message ids outlive /clear, so that a message that is sent again never runs twice.
CREATE TABLE receipts (
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    PRIMARY KEY (conversation, message_id)
);

-- Workspaces and agent sessions that are still to be removed.
CREATE TABLE leftovers (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON: Leftover
);

-- Anonymous visitors, in the layout that tower-sessions expects.
CREATE TABLE tower_sessions (
    id TEXT PRIMARY KEY NOT NULL,
    data BLOB NOT NULL,
    expiry_date INTEGER NOT NULL
);
