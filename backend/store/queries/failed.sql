-- name: failed_columns
id, failed_at, rank_id, source, event_id, code, detail, origin, received_at, attempts, size

-- name: failed_filter
(? = 0 OR rank_id = ?) AND (? = 0 OR code = ?)

-- name: keep_failed_events
$insert_absent INTO failed_events ($failed_columns, body) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?)}

-- name: fail_again
UPDATE failed_events SET attempts = attempts + 1, code = ?, detail = ? WHERE id = ?

-- name: drop_failed_events
DELETE FROM failed_events WHERE id IN ({?})

-- name: failed_event
SELECT $failed_columns, body FROM failed_events WHERE id = ?

-- name: failed_events
SELECT $failed_columns, SUBSTR(body, 1, ?) FROM failed_events
WHERE $failed_filter AND failed_at <= ? AND (failed_at < ? OR id < ?)
ORDER BY failed_at DESC, id DESC LIMIT ?

-- name: count_failed_events
SELECT COUNT(*) FROM failed_events WHERE $failed_filter
