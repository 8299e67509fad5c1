-- `kind` says how a conversation came to be, and `driver` who works its runs.
ALTER TABLE conversations ADD COLUMN driver TEXT;
UPDATE conversations SET
  driver = CASE kind WHEN 'race' THEN NULL WHEN 'mcp' THEN 'mcp' ELSE 'model' END,
  kind = iif(kind = 'mcp', 'conversation', kind);

-- What the system prompt says of the situation, as JSON. It is written once, so that every run has the same prefix.
ALTER TABLE conversations ADD COLUMN situation TEXT;

-- What `--allow`, `--allow-host` and `--add-dir` gave, as JSON.
ALTER TABLE conversations ADD COLUMN permissions TEXT;
ALTER TABLE saved_rules ADD COLUMN kind TEXT NOT NULL DEFAULT 'command';

-- What `--instructions`, or a delegate's definition, adds to the system prompt.
ALTER TABLE conversations ADD COLUMN instructions TEXT;
-- `--until`, `--schema` and `--tries`, as JSON.
ALTER TABLE runs ADD COLUMN goal TEXT;
ALTER TABLE runs ADD COLUMN denied INTEGER NOT NULL DEFAULT 0;

-- A person's answer about one of a project's hooks or servers.
CREATE TABLE trust (
  project TEXT NOT NULL,
  digest TEXT NOT NULL,
  file TEXT NOT NULL,
  trusted INTEGER NOT NULL,
  PRIMARY KEY (project, digest)
) STRICT, WITHOUT ROWID;

-- Whether its latest answer has been shown to nobody.
ALTER TABLE conversations ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
CREATE INDEX unread_conversations ON conversations (id) WHERE unread;
-- For a person's terminal that was made with a command: its words and directory, as JSON.
ALTER TABLE terminals ADD COLUMN command TEXT;

ALTER TABLE runs ADD COLUMN pause TEXT;
UPDATE runs SET pause = 'budget' WHERE "limit" = 'budget';
UPDATE runs SET pause = 'parent' WHERE reason = 'its parent''s run ended. It goes on when its parent does';

-- Facts that were only wording become fields. The functions are in storage/format-1.ts, and a patch skips a null.
UPDATE entries SET fields = json_patch(fields, json_object('kind', format1_notice_kind(text))) WHERE type = 'notice';
UPDATE entries SET fields = json_patch(fields, json_object('effect', format1_effect(fields ->> 'name')))
WHERE type IN ('tool_call', 'tool_result');
UPDATE entries AS result SET fields = json_set(fields, '$.outcome', json(found.outcome))
FROM (
  SELECT result.id, format1_outcome(call.fields ->> 'name', result.text, call.fields ->> '$.input.terminal') AS outcome
  FROM entries AS result JOIN entries AS call ON call.id = result.fields ->> 'call'
  WHERE result.type = 'tool_result' AND NOT result.fields ->> 'error'
) AS found
WHERE found.id = result.id AND found.outcome != 'null';
UPDATE requests SET info = json_patch(info, json_object('effect', format1_effect(info ->> 'tool')))
WHERE info IS NOT NULL;

-- Entries too long for the search index. The number is MAX_INDEXED_BYTES, in storage/search-index.ts.
CREATE INDEX long_entries ON entries (id) WHERE octet_length(text) > 131072;

-- Deleted conversations that still own entries.
CREATE TABLE deleted_conversations (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Attachments are files, named by their content. One is kept while an entry or a queued message refers to it.
ALTER TABLE queued_messages ADD COLUMN attachments TEXT;
CREATE TABLE entry_attachments (
  entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
  attachment TEXT NOT NULL,
  PRIMARY KEY (entry, attachment)
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_by_attachment ON entry_attachments (attachment);
CREATE TRIGGER note_attachments AFTER INSERT ON entries WHEN new.type IN ('user', 'tool_result') BEGIN
  INSERT INTO entry_attachments SELECT DISTINCT new.id, value ->> 'id' FROM json_each(new.fields, '$.attachments');
END;

-- A change set now covers one stretch between checkpoints, so a run has many.
ALTER TABLE spans ADD COLUMN run INTEGER;
ALTER TABLE spans ADD COLUMN entry INTEGER;
UPDATE spans SET run = (SELECT id FROM runs WHERE runs.conversation = spans.conversation AND runs.message = spans.message);
UPDATE spans SET details = json_set(json_remove(details, '$.overlap'), '$.uncertain', 'overlap')
WHERE details ->> 'overlap' IS NOT NULL;
UPDATE spans SET state = 'applied' WHERE state = 'open' AND after IS NOT NULL;

ALTER TABLE copies ADD COLUMN head TEXT;
ALTER TABLE copies ADD COLUMN branched TEXT;
ALTER TABLE copies ADD COLUMN checking TEXT;
UPDATE copies SET head = (SELECT details ->> '$.head.commit' FROM spans WHERE spans.root = copies.root ORDER BY id LIMIT 1);

CREATE TABLE recalls (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  home TEXT NOT NULL,
  root TEXT NOT NULL,
  at INTEGER NOT NULL,
  what TEXT NOT NULL,
  removed TEXT,
  files INTEGER NOT NULL,
  kept TEXT NOT NULL,
  base TEXT NOT NULL,
  commits INTEGER NOT NULL,
  bundle TEXT
) STRICT;

CREATE TABLE rewinds (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  at INTEGER NOT NULL,
  target INTEGER NOT NULL,
  details TEXT NOT NULL
) STRICT;
CREATE INDEX rewinds_by_conversation ON rewinds (conversation);
-- The entries that a rewind cut off are swept once no redo can return to them.
CREATE TRIGGER release_tail AFTER DELETE ON rewinds WHEN old.details ->> '$.tail.archive' IS NOT NULL BEGIN
  INSERT OR IGNORE INTO deleted_conversations VALUES (old.details ->> '$.tail.archive');
END;

-- The session that an outside agent keeps for a conversation. See storage/agent-sessions.ts.
CREATE TABLE agent_sessions (
  conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
  agent TEXT NOT NULL,
  session TEXT NOT NULL,
  told INTEGER NOT NULL,
  last INTEGER NOT NULL,
  cost REAL NOT NULL
) STRICT, WITHOUT ROWID;

-- The machine that a conversation's copy is on, and each copy's container. See storage/containers.ts.
ALTER TABLE conversations ADD COLUMN machine TEXT;
CREATE TABLE containers (
  copy TEXT PRIMARY KEY,
  machine TEXT NOT NULL,
  settings TEXT NOT NULL,
  env TEXT NOT NULL,
  made INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
