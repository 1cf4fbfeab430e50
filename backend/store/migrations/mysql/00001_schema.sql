-- Names and ids are binary, because the default collation folds case. Times are
-- Unix microseconds, except where a comment says otherwise. MySQL cannot roll
-- DDL back, so every statement is safe to repeat.

-- +goose Up

-- One row. Every commit holds it shared, and a change to boards, pins, bans or
-- revocations holds it exclusively, so neither can miss the other.
CREATE TABLE IF NOT EXISTS catalog (
  id       TINYINT NOT NULL PRIMARY KEY,
  revision BIGINT  NOT NULL
) ENGINE = InnoDB;
INSERT IGNORE INTO catalog VALUES (1, 1);

-- One row for each backend: what sidecars have lately told it about themselves.
CREATE TABLE IF NOT EXISTS reports (
  backend      VARBINARY(64) NOT NULL PRIMARY KEY,
  published_at BIGINT        NOT NULL,
  reports      MEDIUMBLOB    NOT NULL
) ENGINE = InnoDB;

-- rank_id is NULL from a board's deletion until the last of its rows has gone.
CREATE TABLE IF NOT EXISTS boards (
  uid     BIGINT NOT NULL PRIMARY KEY,
  rank_id VARBINARY(64) UNIQUE,
  record  MEDIUMBLOB NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS pins (
  name   VARBINARY(64) NOT NULL PRIMARY KEY,
  record BLOB NOT NULL
) ENGINE = InnoDB;

-- layout has the score ranges of a sharded sub-board, with their counts.
-- One row a sub-board. sub is a hash of board and type_id. Places from cutoff
-- on are outside max_ranked. period_start is in seconds, active_hour in hours.
CREATE TABLE IF NOT EXISTS heads (
  sub          BINARY(16)     NOT NULL PRIMARY KEY,
  board        BIGINT         NOT NULL,
  type_id      VARBINARY(255) NOT NULL,
  period_start BIGINT         NOT NULL,
  version      BIGINT         NOT NULL,
  stamp        BIGINT         NOT NULL,
  total        BIGINT         NOT NULL,
  final        BOOLEAN        NOT NULL,
  carried      BOOLEAN        NOT NULL,
  archived     BOOLEAN        NOT NULL,
  cutoff       VARBINARY(160) NOT NULL,
  layout       MEDIUMBLOB     NOT NULL,
  updated_at   BIGINT         NOT NULL,
  member_rows  BIGINT         NOT NULL,
  ledger_rows  BIGINT         NOT NULL,
  oldest_line  BIGINT         NOT NULL,
  ledger_floor BIGINT         NOT NULL,
  active_hour  INT            NOT NULL,
  KEY heads_by_board (board, type_id),
  KEY heads_by_period (board, archived, final, period_start),
  KEY heads_by_activity (active_hour)
) ENGINE = InnoDB;

-- place is the member's row, in the one order, or NULL if they are removed or
-- banned. postings counts their lines in the ledger, and refunds those taken back.
CREATE TABLE IF NOT EXISTS members (
  sub       BINARY(16)     NOT NULL,
  item_id   VARBINARY(128) NOT NULL,
  place     VARBINARY(672),
  present   BOOLEAN        NOT NULL,
  moved     BOOLEAN        NOT NULL,
  score     BIGINT         NOT NULL,
  subscore  BIGINT         NOT NULL,
  time      BIGINT         NOT NULL,
  meta      VARBINARY(512) NOT NULL,
  meta_time BIGINT         NOT NULL,
  postings  BIGINT         NOT NULL,
  refunds   BIGINT         NOT NULL,
  PRIMARY KEY (sub, item_id),
  KEY members_in_order (sub, place)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A line with board 0 revokes its key on every board, also ahead of the write.
-- seq orders a member's lines as they were committed.
CREATE TABLE IF NOT EXISTS ledger (
  source       VARBINARY(128) NOT NULL,
  idem_key     VARBINARY(255) NOT NULL,
  board        BIGINT         NOT NULL,
  sub          BINARY(16)     NOT NULL,
  item_id      VARBINARY(128) NOT NULL,
  seq          BIGINT         NOT NULL,
  period_start BIGINT         NOT NULL,
  kind         TINYINT        NOT NULL,
  score        BIGINT         NOT NULL,
  subscore     BIGINT         NOT NULL,
  time         BIGINT         NOT NULL,
  meta         VARBINARY(512) NOT NULL,
  version      BIGINT         NOT NULL,
  revoked      BOOLEAN        NOT NULL,
  recorded_at  BIGINT         NOT NULL,
  PRIMARY KEY (source, idem_key, board),
  KEY ledger_by_member (sub, item_id, seq)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- What a member's archived lines add up to, for a refund to fold from. postings
-- is the seq of the last of them. place is always NULL.
CREATE TABLE IF NOT EXISTS balances (
  sub       BINARY(16)     NOT NULL,
  item_id   VARBINARY(128) NOT NULL,
  place     VARBINARY(1),
  present   BOOLEAN        NOT NULL,
  moved     BOOLEAN        NOT NULL,
  score     BIGINT         NOT NULL,
  subscore  BIGINT         NOT NULL,
  time      BIGINT         NOT NULL,
  meta      VARBINARY(512) NOT NULL,
  meta_time BIGINT         NOT NULL,
  postings  BIGINT         NOT NULL,
  refunds   BIGINT         NOT NULL,
  PRIMARY KEY (sub, item_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The keys of archived lines, so that none counts again. digest is a hash of
-- source and idem_key.
CREATE TABLE IF NOT EXISTS spent_keys (
  board   BIGINT     NOT NULL,
  digest  BINARY(16) NOT NULL,
  sub     BINARY(16) NOT NULL,
  revoked BOOLEAN    NOT NULL,
  PRIMARY KEY (board, digest)
) ENGINE = InnoDB;

-- How far a sub-board has gone on its way to the archive, or back.
CREATE TABLE IF NOT EXISTS archives (
  sub       BINARY(16)     NOT NULL PRIMARY KEY,
  stage     TINYINT        NOT NULL,
  file      VARBINARY(512) NOT NULL,
  next_part BIGINT         NOT NULL,
  next_row  BIGINT         NOT NULL,
  resume_at BIGINT         NOT NULL,
  KEY archives_by_stage (stage)
) ENGINE = InnoDB;

-- The change log. created_at is by the database's clock.
CREATE TABLE IF NOT EXISTS changes (
  sub        BINARY(16) NOT NULL,
  version    BIGINT     NOT NULL,
  entry      MEDIUMBLOB NOT NULL,
  created_at BIGINT     NOT NULL,
  PRIMARY KEY (sub, version),
  KEY changes_by_time (created_at)
) ENGINE = InnoDB;

-- pending is when the ban was laid or lifted, until every sub-board shows that.
CREATE TABLE IF NOT EXISTS bans (
  board   BIGINT         NOT NULL,
  item_id VARBINARY(128) NOT NULL,
  banned  BOOLEAN        NOT NULL,
  pending BIGINT,
  PRIMARY KEY (board, item_id),
  KEY bans_pending (pending)
) ENGINE = InnoDB;

-- A beat that has gone back shows that the database was restored from a backup.
CREATE TABLE IF NOT EXISTS beats (
  name VARBINARY(64) NOT NULL PRIMARY KEY,
  beat BIGINT        NOT NULL
) ENGINE = InnoDB;

-- Events that could not be scored, in the default store. id is a hash of rank_id
-- and the event, whose whole length is size.
CREATE TABLE IF NOT EXISTS failed_events (
  id          BINARY(32)      NOT NULL PRIMARY KEY,
  failed_at   BIGINT          NOT NULL,
  rank_id     VARBINARY(64)   NOT NULL,
  source      VARBINARY(128)  NOT NULL,
  event_id    VARBINARY(255)  NOT NULL,
  code        VARBINARY(64)   NOT NULL,
  detail      VARBINARY(1000) NOT NULL,
  origin      VARBINARY(512)  NOT NULL,
  received_at BIGINT          NOT NULL,
  attempts    INT             NOT NULL,
  size        INT             NOT NULL,
  body        MEDIUMBLOB      NOT NULL,
  KEY failed_in_order (failed_at, id, rank_id, code)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
