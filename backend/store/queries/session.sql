-- READ COMMITTED takes no gap locks. The server ends a connection that sits
-- idle, so a frozen backend loses its locks within seconds.
-- name: writing_session mysql
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET SESSION innodb_lock_wait_timeout = 1, lock_wait_timeout = 2, wait_timeout = 3, $any_session

-- name: reading_session mysql
SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SET SESSION wait_timeout = 120, $any_session

-- Strings are bytes, whatever the server's character set. Long lists of keys are looked
-- up one by one, in key order, with no planning for each.
-- name: any_session mysql
autocommit = 1, NAMES binary, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',
eq_range_index_dive_limit = 2 /*M! , in_predicate_conversion_threshold = 0 */

-- name: lock_migrations mysql
SELECT GET_LOCK(CONCAT('sideboard:', LEFT(DATABASE(), 50)), 30)
-- name: lock_migrations sqlite
SELECT 1

-- name: schema_version
SELECT MAX(version_id) FROM goose_db_version

-- name: clock
SELECT $now

-- name: read_beat
SELECT beat FROM beats WHERE name = ?

-- name: write_beat
REPLACE INTO beats (name, beat) VALUES (?, ?)
