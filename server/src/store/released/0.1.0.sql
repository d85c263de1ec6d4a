-- A database as release 0.1.0 left it. Never edit it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO _sqlx_migrations VALUES(1,'conversations','2027-01-02 20:00:34',1,X'b136c16a4857166ea891bd2a9d2296a68c7f8657972fd0bd92c59d46f5c97f3a870af6f1cf4d9e91dbea7d49bc73daff',844599);
INSERT INTO _sqlx_migrations VALUES(2,'audit and usage','2027-01-02 20:00:34',1,X'233d0f19ada8f92f2b4c11c0d057266a035c3bb90b65c105ff759142f0bcff1758f55d2fac155ee44352c7e06f58034e',800212);
INSERT INTO _sqlx_migrations VALUES(3,'history','2027-01-04 13:32:23',1,X'b1cfaa6252044184b3735c10e068cdeb8c50000bc0a1470900f6e25a448da9d1d5584331d13fbfa35df38b9e63edd9fe',25169204);
INSERT INTO _sqlx_migrations VALUES(4,'files','2027-01-04 13:32:23',1,X'5369e40045d024c7069f116fb53026243b56090d8a3c91e4e9d887e868943d57f3df9b75b884b0b454eafedb3208f68f',17584049);
INSERT INTO _sqlx_migrations VALUES(5,'feedback','2027-01-04 13:32:23',1,X'ed74f44bff2fe7016cef6d22f70fc81f575ba1066d636b20277f97ecb053359d7d15e1e7d6e6699c5822ea5d6f5d9bb3',2838465);
INSERT INTO _sqlx_migrations VALUES(6,'choices','2027-01-04 13:32:23',1,X'fb5e61ea5dbfa2b352bf7a1bc469113c9f089be5588ff4cd47d0c1c917ef682b00c11e98b0a7268252b9bf7165a0c6a8',3839430);
INSERT INTO _sqlx_migrations VALUES(7,'host page','2027-01-04 13:32:23',1,X'32facd9e5e3424dfa9c52ca5b2c40c287a4049a26051db134f0a6cdcaae54de0c589cea5fb2e6e1f6474404462b219e1',12202892);
INSERT INTO _sqlx_migrations VALUES(8,'tasks','2027-01-04 13:32:23',1,X'a3b76ecb0d9bd62630875080a2689f09c71735ea7898bb13cb73619e2df482857908ba9677b9298418457690cb218556',4132880);
INSERT INTO _sqlx_migrations VALUES(9,'continuations','2027-01-04 13:32:23',1,X'116d5ad16bbfce74f1eb6f9fec84e43a2647aa47f4107d517643a4f69b113714317f98bfe11f787e5c70b43334cd610d',8291136);
INSERT INTO _sqlx_migrations VALUES(10,'usage by person','2027-01-04 13:32:23',1,X'79c1e8cdd80cdc09a0423f56016b333fd4d22efc9bbc7c4059c9dc17365c128773837dd40bf7ad5e24f7f7c152e9e5ec',13360379);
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
INSERT INTO audit VALUES('98069822dd2748ef99326d6d7d485b83-00000001-00000',1798920036464,'visitor:6cb8a9228f614f4e8719b99209597632',NULL,'98069822dd2748ef99326d6d7d485b83','tool','db_query','{"sql":"SELECT 1"}','completed',NULL);
INSERT INTO audit VALUES('98069822dd2748ef99326d6d7d485b83-00000002-00000',1798920036476,'visitor:6cb8a9228f614f4e8719b99209597632',NULL,'98069822dd2748ef99326d6d7d485b83','tool','bash','{"command":"date"}','no_result',NULL);
INSERT INTO audit VALUES('98069822dd2748ef99326d6d7d485b83-00000002-00001',1798920036478,'visitor:6cb8a9228f614f4e8719b99209597632',NULL,'98069822dd2748ef99326d6d7d485b83','approval','bash','{"command":"date"}','allowed','visitor:6cb8a9228f614f4e8719b99209597632');
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT, -- JSON: SessionRef
    last_turn BIGINT NOT NULL,
    told BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
, owner_name TEXT, title TEXT, choice TEXT NOT NULL DEFAULT '{}');
INSERT INTO conversations VALUES('98069822dd2748ef99326d6d7d485b83','visitor:6cb8a9228f614f4e8719b99209597632','1d93d3ba8ad44510abb25a24d839ef6f','{"id":"665c4177-625a-44d3-8ee4-3e79d0b5d4b4","agent":"default","backend":"scripted","folder":"/var/lib/chat-bridge/workspaces/people/075bca3dac538b4db47906ab2e2742c5/workspaces/1d93d3ba8ad44510abb25a24d839ef6f"}',6,6,1798920036386,1799069545617,NULL,'tools 1','{"agent":"default","model":null,"mode":null,"fixed":true}');
INSERT INTO conversations VALUES('28d4a610ff554a2883a25e29d03d331d','key:ci','f549fe2047c24e278999182740298fbc','{"id":"07a816b5-bead-4f4c-bab7-b3ebed236ec0","agent":"default","backend":"scripted","folder":"/var/lib/chat-bridge/workspaces/people/926973455ae6d94aa9cef224a7b06383/workspaces/f549fe2047c24e278999182740298fbc"}',1,1,1799069546270,1799069546283,'ci','count 1','{"agent":"default","model":null,"mode":null,"fixed":true}');
INSERT INTO conversations VALUES('5412e9a434fe4786ace572c054407080','key:ci','1dff9a6b62b843c397261173fe0ba995','{"id":"239ea7e1-da8e-4c4b-9099-115caebb21eb","agent":"default","backend":"scripted","folder":"/var/lib/chat-bridge/workspaces/people/926973455ae6d94aa9cef224a7b06383/workspaces/1dff9a6b62b843c397261173fe0ba995"}',1,1,1799069546297,1799069546335,'ci','count 1','{"agent":"default","model":null,"mode":null,"fixed":true}');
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
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',1,0,0,'tool','{"label":"db_query","name":"db_query","kind":"other","state":"completed","started_at":1798920036464,"duration_ms":0,"arguments":[["sql","SELECT 1"]],"output":"1 row"}');
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',1,1,0,'text',replace('\n\nDone.','\n',char(10)));
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',2,0,0,'tool','{"label":"bash","name":"bash","kind":"execute","state":"no_result","started_at":1798920036476,"duration_ms":5,"arguments":[["command","date"]],"output":""}');
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',2,1,0,'approval','{"approval":{"id":"e49cb22602d44e89878b3f78c56424a7","kind":"execute","name":"bash","details":[{"command":"date"}],"byAdmin":false,"mayRemember":true,"state":"allowed"},"label":"bash","asked_at":1798920036478,"decided_by":"visitor:6cb8a9228f614f4e8719b99209597632","remembered":false}');
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',2,2,0,'text',replace('Allowed.\n\nDone.','\n',char(10)));
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',3,0,0,'text',replace('### Chat Bridge\n\nType a question and press Enter. These commands work too:\n\n- `/help` shows this list\n- `/status` shows the size and age of this conversation\n- `/clear` deletes this conversation, its files and the agent''s memory of it\n','\n',char(10)));
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',4,0,0,'text','Half ');
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',5,0,0,'text','w0x w1x w2x w3x w4x w5x w6x w7x w8x w9x w10x w11x w12x w13x w14x w15x w16x w17x w18x w19x w20x w21x w22x w23x w24x w25x ');
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',6,0,0,'notice','"context_rebuilt"');
INSERT INTO parts VALUES('98069822dd2748ef99326d6d7d485b83',6,1,0,'text',replace('w0x w1x \n\nFINISHED','\n',char(10)));
INSERT INTO parts VALUES('28d4a610ff554a2883a25e29d03d331d',1,0,0,'text',replace('w0x \n\nFINISHED','\n',char(10)));
INSERT INTO parts VALUES('5412e9a434fe4786ace572c054407080',1,0,0,'text',replace('w0x \n\nFINISHED','\n',char(10)));
CREATE TABLE receipts (
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    PRIMARY KEY (conversation, message_id)
);
INSERT INTO receipts VALUES('98069822dd2748ef99326d6d7d485b83','m4');
INSERT INTO receipts VALUES('98069822dd2748ef99326d6d7d485b83','m3');
INSERT INTO receipts VALUES('98069822dd2748ef99326d6d7d485b83','m2');
INSERT INTO receipts VALUES('98069822dd2748ef99326d6d7d485b83','m1');
INSERT INTO receipts VALUES('98069822dd2748ef99326d6d7d485b83','m0');
INSERT INTO receipts VALUES('98069822dd2748ef99326d6d7d485b83','m5');
INSERT INTO receipts VALUES('28d4a610ff554a2883a25e29d03d331d','attempt-1');
INSERT INTO receipts VALUES('5412e9a434fe4786ace572c054407080','15f629be9baa44cbb97cf07bc5a77c0f');
CREATE TABLE tower_sessions (
    id TEXT PRIMARY KEY NOT NULL,
    data BLOB NOT NULL,
    expiry_date INTEGER NOT NULL
);
INSERT INTO tower_sessions VALUES('RDjFiAPEkkN_mKfQ876NWA',X'93c410588dbef3d0a7987f4392c40388c5384482a56f776e6572d92876697369746f723a3663623861393232386636313466346538373139623939323039353937363332a573706f6b65c399cd07ec270d2019ce242da3d6000000','2028-02-08T13:32:25.606970838Z');
CREATE TABLE turns (
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    id BIGINT NOT NULL,
    message_id TEXT NOT NULL,
    text TEXT NOT NULL,
    local BOOLEAN NOT NULL,
    state TEXT NOT NULL, -- JSON: TurnState
    ended BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL, searchable BOOLEAN NOT NULL DEFAULT FALSE, files TEXT NOT NULL DEFAULT '[]', context TEXT,
    PRIMARY KEY (conversation, id)
);
INSERT INTO turns VALUES('98069822dd2748ef99326d6d7d485b83',1,'m4','tools 1',0,'{"ended":"finished"}',1,1798920036391,1,'[]',NULL);
INSERT INTO turns VALUES('98069822dd2748ef99326d6d7d485b83',2,'m3','ask',0,'{"ended":"finished"}',1,1798920036469,1,'[]',NULL);
INSERT INTO turns VALUES('98069822dd2748ef99326d6d7d485b83',3,'m2','/help',1,'{"ended":"finished"}',1,1798920036486,0,'[]',NULL);
INSERT INTO turns VALUES('98069822dd2748ef99326d6d7d485b83',4,'m1','crash',0,'{"ended":{"failed":"STREAM_TERMINATED"}}',1,1798920036488,1,'[]',NULL);
INSERT INTO turns VALUES('98069822dd2748ef99326d6d7d485b83',5,'m0','count 500 20',0,'{"ended":"interrupted"}',1,1798920036613,1,'[]',NULL);
INSERT INTO turns VALUES('98069822dd2748ef99326d6d7d485b83',6,'m5','count 2',0,'{"ended":"finished"}',1,1799069545617,1,'[{"info":{"id":"46e0be99f31b456fbae68cd958cc6636","name":"Umsätze.csv","size":4},"text_bytes":4,"path":"uploads/Umsätze.csv"}]','{"label":"Ticket 1","text":"Open"}');
INSERT INTO turns VALUES('28d4a610ff554a2883a25e29d03d331d',1,'attempt-1','count 1',0,'{"ended":"finished"}',1,1799069546283,1,'[]',NULL);
INSERT INTO turns VALUES('5412e9a434fe4786ace572c054407080',1,'15f629be9baa44cbb97cf07bc5a77c0f','count 1',0,'{"ended":"finished"}',1,1799069546335,1,'[]',NULL);
CREATE TABLE usage (
    day BIGINT NOT NULL, -- Days since 1970, in UTC
    owner TEXT NOT NULL,
    tokens BIGINT NOT NULL, messages BIGINT NOT NULL DEFAULT 0, name TEXT,
    PRIMARY KEY (day, owner)
);
INSERT INTO usage VALUES(20820,'visitor:6cb8a9228f614f4e8719b99209597632',0,4,NULL);
INSERT INTO usage VALUES(20822,'visitor:6cb8a9228f614f4e8719b99209597632',0,1,NULL);
INSERT INTO usage VALUES(20822,'key:ci',0,2,'ci');
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    turn BIGINT NOT NULL,
    UNIQUE (conversation, turn)
);
INSERT INTO passages VALUES(1,'98069822dd2748ef99326d6d7d485b83',1);
INSERT INTO passages VALUES(2,'98069822dd2748ef99326d6d7d485b83',2);
INSERT INTO passages VALUES(3,'98069822dd2748ef99326d6d7d485b83',4);
INSERT INTO passages VALUES(4,'98069822dd2748ef99326d6d7d485b83',5);
INSERT INTO passages VALUES(5,'98069822dd2748ef99326d6d7d485b83',6);
INSERT INTO passages VALUES(6,'28d4a610ff554a2883a25e29d03d331d',1);
INSERT INTO passages VALUES(7,'5412e9a434fe4786ace572c054407080',1);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','passage_terms','passage_terms',0,'CREATE VIRTUAL TABLE passage_terms USING fts5 (terms, tokenize = ''ascii'', columnsize = 0)');
CREATE TABLE IF NOT EXISTS 'passage_terms_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO passage_terms_data VALUES(1,X'0732');
INSERT INTO passage_terms_data VALUES(10,X'000000010107070007010101020101030101040101050101060101070101');
INSERT INTO passage_terms_data VALUES(137438953473,X'00000021063030373562310102030504646f6e650102040505746f6f6c73010202040a09');
INSERT INTO passage_terms_data VALUES(274877906945,X'000000240c3030373562616c6c6f7765640202030602736b0202020504646f6e65020204041007');
INSERT INTO passage_terms_data VALUES(412316860417,X'0000001b0a30303735626372617368030202050468616c66030203040e');
INSERT INTO passage_terms_data VALUES(549755813889,X'000000d8073030373562323004020405033530300402030505636f756e740402020503773078040205060331307804020f07023178040210070232780402110702337804021207023478040213070235780402140702367804021507023778040216070238780402170702397804021807017804020606033230780402190702317804021a0702327804021b0702337804021c0702347804021d0702357804021e07017804020706023378040208060234780402090602357804020a0602367804020b0602377804020c0602387804020d0602397804020e040b080a08080707070707070707070608070707070706070707070707');
INSERT INTO passage_terms_data VALUES(687194767361,X'00000034063030373562320502030505636f756e74050202050866696e6973686564050206050377307805020406023178050205040a0a0d08');
INSERT INTO passage_terms_data VALUES(824633720833,X'0000002d063039323639310602030505636f756e74060202050866696e69736865640602050503773078060204040a0a0d');
INSERT INTO passage_terms_data VALUES(962072674305,X'0000002d063039323639310702030505636f756e74070202050866696e69736865640702050503773078070204040a0a0d');
CREATE TABLE IF NOT EXISTS 'passage_terms_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO passage_terms_idx VALUES(1,X'',2);
INSERT INTO passage_terms_idx VALUES(2,X'',2);
INSERT INTO passage_terms_idx VALUES(3,X'',2);
INSERT INTO passage_terms_idx VALUES(4,X'',2);
INSERT INTO passage_terms_idx VALUES(5,X'',2);
INSERT INTO passage_terms_idx VALUES(6,X'',2);
INSERT INTO passage_terms_idx VALUES(7,X'',2);
CREATE TABLE IF NOT EXISTS 'passage_terms_content'(id INTEGER PRIMARY KEY, c0);
INSERT INTO passage_terms_content VALUES(1,'075btools 075b1 075bdone ');
INSERT INTO passage_terms_content VALUES(2,'075bask 075ballowed 075bdone ');
INSERT INTO passage_terms_content VALUES(3,'075bcrash 075bhalf ');
INSERT INTO passage_terms_content VALUES(4,'075bcount 075b500 075b20 075bw0x 075bw1x 075bw2x 075bw3x 075bw4x 075bw5x 075bw6x 075bw7x 075bw8x 075bw9x 075bw10x 075bw11x 075bw12x 075bw13x 075bw14x 075bw15x 075bw16x 075bw17x 075bw18x 075bw19x 075bw20x 075bw21x 075bw22x 075bw23x 075bw24x 075bw25x ');
INSERT INTO passage_terms_content VALUES(5,'075bcount 075b2 075bw0x 075bw1x 075bfinished ');
INSERT INTO passage_terms_content VALUES(6,'9269count 92691 9269w0x 9269finished ');
INSERT INTO passage_terms_content VALUES(7,'9269count 92691 9269w0x 9269finished ');
CREATE TABLE IF NOT EXISTS 'passage_terms_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO passage_terms_config VALUES('secure-delete',1);
INSERT INTO passage_terms_config VALUES('version',4);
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
INSERT INTO files VALUES('46e0be99f31b456fbae68cd958cc6636','visitor:6cb8a9228f614f4e8719b99209597632','attached','98069822dd2748ef99326d6d7d485b83',6,1799069545383,'{"info":{"id":"46e0be99f31b456fbae68cd958cc6636","name":"Umsätze.csv","size":4},"text_bytes":4,"path":"uploads/Umsätze.csv"}');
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
INSERT INTO feedback VALUES('98069822dd2748ef99326d6d7d485b83',6,'98069822dd2748ef99326d6d7d485b83-00000006',1799069546187,'up','Good');
CREATE TABLE chat_names (
    conversation TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    name TEXT NOT NULL
);
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    state TEXT NOT NULL, -- JSON: State
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
INSERT INTO tasks VALUES('1f9485d5d2b24370ba87388638b4e579','key:ci','"done"',1799069546255,1799069546827);
CREATE TABLE task_steps (
    task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    place BIGINT NOT NULL,
    run TEXT NOT NULL, -- JSON: StepRun
    plan TEXT NOT NULL, -- JSON: StepPlan
    PRIMARY KEY (task, place)
);
INSERT INTO task_steps VALUES('1f9485d5d2b24370ba87388638b4e579',0,'{"progress":{"state":"done"},"conversation":"28d4a610ff554a2883a25e29d03d331d","turn":1}','{"id":"a","prompt":"count 1","choice":{"agent":"default","model":null,"mode":null,"fixed":true},"needs":[],"repeatable":false}');
CREATE TABLE continuations (
    conversation TEXT PRIMARY KEY,
    turn BIGINT NOT NULL,
    digest TEXT NOT NULL,
    FOREIGN KEY (conversation, turn) REFERENCES turns (conversation, id) ON DELETE CASCADE
);
INSERT INTO continuations VALUES('5412e9a434fe4786ace572c054407080',1,'88aa24be29cf18593db1280fbcc573a0e8b9e50d9bc8567363b9c0f0e9a75b91');
CREATE INDEX conversations_by_owner ON conversations (owner, updated_at);
CREATE INDEX unfinished_turns ON turns (conversation) WHERE NOT ended;
CREATE INDEX conversations_by_age ON conversations (updated_at);
CREATE INDEX conversations_without_session ON conversations (updated_at) WHERE session IS NULL;
CREATE INDEX audit_by_time ON audit (at, id);
CREATE INDEX listed_conversations ON conversations (owner, updated_at, id) WHERE title IS NOT NULL;
CREATE INDEX turns_to_index ON turns (conversation, id) WHERE ended AND NOT local AND NOT searchable;
CREATE TRIGGER passage_gone AFTER DELETE ON passages BEGIN
    DELETE FROM passage_terms WHERE rowid = old.id;
END;
CREATE TRIGGER turn_gone AFTER DELETE ON turns BEGIN
    DELETE FROM passages WHERE conversation = old.conversation AND turn = old.id;
END;
CREATE INDEX files_by_turn ON files (conversation, turn);
CREATE INDEX loose_files ON files (owner, created_at) WHERE conversation IS NULL;
CREATE INDEX feedback_by_time ON feedback (at, id);
CREATE INDEX tasks_by_owner ON tasks (owner, created_at, id);
CREATE INDEX tasks_by_end ON tasks (ended_at);
CREATE INDEX continuations_by_digest ON continuations (digest);
CREATE INDEX usage_by_owner ON usage (owner, day);
PRAGMA writable_schema=OFF;
COMMIT;
