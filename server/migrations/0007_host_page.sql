ALTER TABLE turns ADD COLUMN context TEXT; -- JSON: PageContext

-- The conversations that began in a chat to which its page gave a name.
CREATE TABLE chat_names (
    conversation TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    name TEXT NOT NULL
);
