ALTER TABLE conversations ADD COLUMN choice TEXT NOT NULL DEFAULT '{}'; -- JSON: ChoiceRecord
