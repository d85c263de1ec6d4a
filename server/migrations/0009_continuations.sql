-- The history that a client of /v1 holds once it has a conversation's last answer.
CREATE TABLE continuations (
    conversation TEXT PRIMARY KEY,
    turn BIGINT NOT NULL,
    digest TEXT NOT NULL,
    FOREIGN KEY (conversation, turn) REFERENCES turns (conversation, id) ON DELETE CASCADE
);
CREATE INDEX continuations_by_digest ON continuations (digest);
