-- Opens every script. A sub-board is a hash (its head, and buckets that lead
-- from an id to its place), a zset of rows that all score 0 and so sort
-- bytewise, and a list of recent log entries. No score passes through Lua as a
-- number, and every script is safe to repeat.
local hash, rows, log = KEYS[1], KEYS[2], KEYS[3]

-- Returns a head's total and cursor, or nothing unless the zset agrees with it.
-- A sub-board that is missing, loading or half evicted is never believed.
local function whole(head)
  if not head then return end
  local cursor, total = string.match(head, '^(%d+:%x+):(%d+):')
  total = tonumber(total)
  if redis.call('ZCARD', rows) == total then return total, cursor end
end

-- The mark of an empty sub-board is short-lived, so reads of made-up rooms leave little behind.
local function expire(ttl, total)
  if total == 0 then ttl = math.min(ttl, 60000) end
  redis.pcall('PEXPIRE', hash, ttl)
  redis.pcall('PEXPIRE', rows, ttl)
end

-- Use extends the keys' life. A read must succeed on a Redis that refuses writes.
local function touch(ttl, total)
  ttl = tonumber(ttl)
  if redis.call('PTTL', hash) < (total == 0 and math.min(ttl, 60000) or ttl) * 0.9 then expire(ttl, total) end
end
