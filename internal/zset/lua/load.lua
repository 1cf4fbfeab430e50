-- Takes one step of a rebuild, under a lease (KEYS[4]) that every step checks.
-- Until the last step writes the head, the sub-board counts as missing.
-- ARGV: ttl, the lease's token, its length in ms, the step's number from 0, the
-- head that step 0 expects to replace or '', the final head or '', an edit.
-- Returns 1, or 0 if the rebuild is no longer this caller's to make.
local lease, token, step = KEYS[4], ARGV[2], tonumber(ARGV[4])
local holder, done = redis.call('GET', lease), redis.call('HGET', hash, 'loading')
if holder == token and done == token .. step then return 1 end

if step == 0 then
  local head = redis.call('HGET', hash, 'head')
  if holder or (whole(head) and head or '') ~= ARGV[5] then return 0 end
elseif holder ~= token or done ~= token .. (step - 1) then
  return 0
end
redis.call('SET', lease, token, 'PX', ARGV[3])
if step == 0 then redis.call('UNLINK', hash, rows, log) end
edit(7)

if ARGV[6] == '' then
  redis.call('HSET', hash, 'loading', token .. step)
  expire(60000, 1)
  return 1
end
local total = whole(ARGV[6])
redis.call('UNLINK', lease)
if not total then
  redis.call('UNLINK', hash, rows)
  return 0
end
redis.call('HSET', hash, 'head', ARGV[6])
redis.call('HDEL', hash, 'loading')
expire(tonumber(ARGV[1]), total)
return 1
