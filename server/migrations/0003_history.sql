-- A conversation is listed once it has a title.
ALTER TABLE conversations ADD COLUMN title TEXT;
UPDATE conversations SET title = (
    SELECT SUBSTR(TRIM(text), 1, 80) FROM turns WHERE conversation = conversations.id AND NOT local ORDER BY id LIMIT 1
);
CREATE INDEX listed_conversations ON conversations (owner, updated_at, id) WHERE title IS NOT NULL;

ALTER TABLE turns ADD COLUMN searchable BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX turns_to_index ON turns (conversation, id) WHERE ended AND NOT local AND NOT searchable;

-- What a search can find: a turn or, as turn 0, a title that the person chose.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    turn BIGINT NOT NULL,
    UNIQUE (conversation, turn)
);

-- The terms of each passage, under its id, as store/words.rs makes them. This table is particular to SQLite.
CREATE VIRTUAL TABLE passage_terms USING fts5 (terms, tokenize = 'ascii', columnsize = 0);
-- Otherwise deleted words stay in the file until their segment is merged.
INSERT INTO passage_terms (passage_terms, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER passage_gone AFTER DELETE ON passages BEGIN
    DELETE FROM passage_terms WHERE rowid = old.id;
END;
CREATE TRIGGER turn_gone AFTER DELETE ON turns BEGIN
    DELETE FROM passages WHERE conversation = old.conversation AND turn = old.id;
END;
