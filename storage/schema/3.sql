-- A check or setup whose changes are still in the container, to be taken back.
ALTER TABLE containers ADD COLUMN script TEXT;

-- What a container and its mirror last agreed on.
CREATE TABLE container_files (
  copy TEXT NOT NULL REFERENCES containers ON DELETE CASCADE,
  name TEXT NOT NULL,
  state TEXT NOT NULL,
  PRIMARY KEY (copy, name)
) STRICT, WITHOUT ROWID;

-- The states of files that are named like secrets, and that came from the container. Only these may go back there.
CREATE TABLE container_secrets (
  copy TEXT NOT NULL REFERENCES containers ON DELETE CASCADE,
  state TEXT NOT NULL,
  PRIMARY KEY (copy, state)
) STRICT, WITHOUT ROWID;

-- The ignored files that checks created in a copy, each with a stamp that changes when the file does.
CREATE TABLE check_output (
  copy TEXT NOT NULL REFERENCES copies ON DELETE CASCADE,
  name TEXT NOT NULL,
  stamp TEXT NOT NULL,
  PRIMARY KEY (copy, name)
) STRICT, WITHOUT ROWID;
