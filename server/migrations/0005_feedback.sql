-- A person's rating of an answer. It goes when the turn does.
CREATE TABLE feedback (
    conversation TEXT NOT NULL,
    turn BIGINT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    rating TEXT NOT NULL, -- up or down
    comment TEXT NOT NULL,
    PRIMARY KEY (conversation, turn),
    FOREIGN KEY (conversation, turn) REFERENCES turns (conversation, id) ON DELETE CASCADE
);
CREATE INDEX feedback_by_time ON feedback (at, id);
