-- A database as release 0.1.0 left it, killed in the middle of an answer. Never edit it.
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "_sqlx_migrations" VALUES(1,'conversations','2027-01-02 20:00:34',1,X'B136C16A4857166EA891BD2A9D2296A68C7F8657972FD0BD92C59D46F5C97F3A870AF6F1CF4D9E91DBEA7D49BC73DAFF',844599);
INSERT INTO "_sqlx_migrations" VALUES(2,'audit and usage','2027-01-02 20:00:34',1,X'233D0F19ADA8F92F2B4C11C0D057266A035C3BB90B65C105FF759142F0BCFF1758F55D2FAC155EE44352C7E06F58034E',800212);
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
INSERT INTO "audit" VALUES('98069822dd2748ef99326d6d7d485b83-00000001-00000',1798920036464,'visitor:6cb8a9228f614f4e8719b99209597632',NULL,'98069822dd2748ef99326d6d7d485b83','tool','db_query','{"sql":"SELECT 1"}','completed',NULL);
INSERT INTO "audit" VALUES('98069822dd2748ef99326d6d7d485b83-00000002-00000',1798920036476,'visitor:6cb8a9228f614f4e8719b99209597632',NULL,'98069822dd2748ef99326d6d7d485b83','tool','bash','{"command":"date"}','no_result',NULL);
INSERT INTO "audit" VALUES('98069822dd2748ef99326d6d7d485b83-00000002-00001',1798920036478,'visitor:6cb8a9228f614f4e8719b99209597632',NULL,'98069822dd2748ef99326d6d7d485b83','approval','bash','{"command":"date"}','allowed','visitor:6cb8a9228f614f4e8719b99209597632');
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT, -- JSON: SessionRef
    last_turn BIGINT NOT NULL,
    told BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
, owner_name TEXT);
INSERT INTO "conversations" VALUES('98069822dd2748ef99326d6d7d485b83','visitor:6cb8a9228f614f4e8719b99209597632','1d93d3ba8ad44510abb25a24d839ef6f','{"id":"3471d6cd-ebc3-4fa5-b357-a9547a6dfee1","agent":"default","backend":"scripted","folder":"/var/lib/chat-bridge/workspaces/people/075bca3dac538b4db47906ab2e2742c5/workspaces/1d93d3ba8ad44510abb25a24d839ef6f"}',5,2,1798920036386,1798920036613,NULL);
CREATE TABLE leftovers (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON: Leftover
);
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
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',1,0,0,'tool','{"label":"db_query","name":"db_query","kind":"other","state":"completed","started_at":1798920036464,"duration_ms":0,"arguments":[["sql","SELECT 1"]],"output":"1 row"}');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',1,1,0,'text','

Done.');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',2,0,0,'tool','{"label":"bash","name":"bash","kind":"execute","state":"no_result","started_at":1798920036476,"duration_ms":5,"arguments":[["command","date"]],"output":""}');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',2,1,0,'approval','{"approval":{"id":"e49cb22602d44e89878b3f78c56424a7","kind":"execute","name":"bash","details":[{"command":"date"}],"byAdmin":false,"mayRemember":true,"state":"allowed"},"label":"bash","asked_at":1798920036478,"decided_by":"visitor:6cb8a9228f614f4e8719b99209597632","remembered":false}');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',2,2,0,'text','Allowed.

Done.');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',3,0,0,'text','### Chat Bridge

Type a question and press Enter. These commands work too:

- `/help` shows this list
- `/status` shows the size and age of this conversation
- `/clear` deletes this conversation, its files and the agent''s memory of it
');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',4,0,0,'text','Half ');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',5,0,0,'text','w0x w1x w2x w3x w4x w5x ');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',5,0,24,'text','w6x w7x w8x w9x w10x w11x w12x w13x w14x w15x ');
INSERT INTO "parts" VALUES('98069822dd2748ef99326d6d7d485b83',5,0,70,'text','w16x w17x w18x w19x w20x w21x w22x w23x w24x w25x ');
CREATE TABLE receipts (
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    PRIMARY KEY (conversation, message_id)
);
INSERT INTO "receipts" VALUES('98069822dd2748ef99326d6d7d485b83','m4');
INSERT INTO "receipts" VALUES('98069822dd2748ef99326d6d7d485b83','m3');
INSERT INTO "receipts" VALUES('98069822dd2748ef99326d6d7d485b83','m2');
INSERT INTO "receipts" VALUES('98069822dd2748ef99326d6d7d485b83','m1');
INSERT INTO "receipts" VALUES('98069822dd2748ef99326d6d7d485b83','m0');
CREATE TABLE tower_sessions (
    id TEXT PRIMARY KEY NOT NULL,
    data BLOB NOT NULL,
    expiry_date INTEGER NOT NULL
);
INSERT INTO "tower_sessions" VALUES('RDjFiAPEkkN_mKfQ876NWA',X'93C410588DBEF3D0A7987F4392C40388C5384482A56F776E6572D92876697369746F723A3663623861393232386636313466346538373139623939323039353937363332A573706F6B65C399CD07EC25140024CE1741D60B000000','2028-02-06T20:00:36.390190603Z');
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
INSERT INTO "turns" VALUES('98069822dd2748ef99326d6d7d485b83',1,'m4','tools 1',0,'{"ended":"finished"}',1,1798920036391);
INSERT INTO "turns" VALUES('98069822dd2748ef99326d6d7d485b83',2,'m3','ask',0,'{"ended":"finished"}',1,1798920036469);
INSERT INTO "turns" VALUES('98069822dd2748ef99326d6d7d485b83',3,'m2','/help',1,'{"ended":"finished"}',1,1798920036486);
INSERT INTO "turns" VALUES('98069822dd2748ef99326d6d7d485b83',4,'m1','crash',0,'{"ended":{"failed":"STREAM_TERMINATED"}}',1,1798920036488);
INSERT INTO "turns" VALUES('98069822dd2748ef99326d6d7d485b83',5,'m0','count 500 20',0,'"working"',0,1798920036613);
CREATE TABLE usage (
    day BIGINT NOT NULL, -- Days since 1970, in UTC
    owner TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, owner)
);
CREATE INDEX conversations_by_owner ON conversations (owner, updated_at);
CREATE INDEX unfinished_turns ON turns (conversation) WHERE NOT ended;
CREATE INDEX conversations_by_age ON conversations (updated_at);
CREATE INDEX conversations_without_session ON conversations (updated_at) WHERE session IS NULL;
CREATE INDEX audit_by_time ON audit (at, id);
COMMIT;
