-- Answers one query from one version.
-- ARGV: ttl, whether ranks are competition ranks, the list's start and length,
-- the neighbourhood's reach, a probe row or '', then a bucket and a needle for
-- each member. With a reach and no probe, the one member is the centre.
-- Returns the head, the centre's index, then start, better and joined rows for
-- the list, the neighbourhood and each ranked member. Returns nil if missing.
local head = redis.call('HGET', hash, 'head')
local total = whole(head)
if not total then return false end
touch(ARGV[1], total)

local function before(bound)
  return redis.call('ZLEXCOUNT', rows, '-', '(' .. bound)
end

local function locate(at)
  local bucket, needle = redis.call('HGET', hash, ARGV[at]), ARGV[at + 1]
  if not bucket then return -1 end
  local _, ends = string.find(bucket, needle, 1, true)
  if not ends then return -1 end
  local following = string.find(bucket, '\255', ends, true)
  return before(string.sub(bucket, ends + 1, following and following - 1 or -1) .. string.sub(needle, 2, -2))
end

local reply = {head, -1}

local function run(from, count)
  local found, better = {}, 0
  if count > 0 and from < total then found = redis.call('ZRANGE', rows, from, from + count - 1) end
  if ARGV[2] == '1' and found[1] then
    local mark = string.byte(found[1])
    better = before(string.sub(found[1], 1, mark < 64 and 64 - mark or mark - 63))
  end
  local n = #reply
  reply[n + 1], reply[n + 2], reply[n + 3] = from, better, table.concat(found, '\255')
end

run(tonumber(ARGV[3]), tonumber(ARGV[4]))
local reach = tonumber(ARGV[5])
if reach > 0 then
  local centre = ARGV[6] == '' and locate(7) or before(ARGV[6])
  reply[2] = centre
  run(math.max(math.min(centre - reach, total - 2 * reach - 1), 0), centre < 0 and 0 or 2 * reach + 1)
else
  run(0, 0)
  for at = 7, #ARGV, 2 do
    local index = locate(at)
    if index >= 0 then run(index, 1) end
  end
end
return reply
