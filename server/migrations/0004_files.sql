ALTER TABLE turns ADD COLUMN files TEXT NOT NULL DEFAULT '[]'; -- JSON: a list of StoredFile

-- A file whose turn is deleted keeps its row until its bytes are gone too.
CREATE TABLE files (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    stage TEXT NOT NULL, -- arriving, unsent, attached or made
    conversation TEXT,
    turn BIGINT,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL, -- JSON: StoredFile
    FOREIGN KEY (conversation, turn) REFERENCES turns (conversation, id) ON DELETE SET NULL
);
CREATE INDEX files_by_turn ON files (conversation, turn);
CREATE INDEX loose_files ON files (owner, created_at) WHERE conversation IS NULL;
