ALTER TABLE conversations ADD COLUMN choice TEXT NOT NULL DEFAULT '{}'; -- JSON: ChoiceRecord

-- The saved session that the session picker attached to a conversation. It goes with the turn that attached it.
CREATE TABLE attached_sessions (
    conversation TEXT PRIMARY KEY,
    turn BIGINT NOT NULL,
    session TEXT NOT NULL, -- The agent's id for it
    history TEXT NOT NULL, -- What a new session is told of it
    FOREIGN KEY (conversation, turn) REFERENCES turns (conversation, id) ON DELETE CASCADE
);
