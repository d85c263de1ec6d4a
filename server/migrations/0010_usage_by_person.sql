ALTER TABLE usage ADD COLUMN messages BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN name TEXT; -- What the owner was called at that day's last message
CREATE INDEX usage_by_owner ON usage (owner, day);

INSERT INTO usage (day, owner, tokens, messages, name)
SELECT turns.created_at / 86400000, owner, 0, COUNT(*), MAX(owner_name)
FROM turns JOIN conversations ON conversations.id = conversation WHERE NOT local GROUP BY 1, 2
ON CONFLICT (day, owner) DO UPDATE SET messages = excluded.messages, name = excluded.name;
