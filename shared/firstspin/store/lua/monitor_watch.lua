-- Opens a window for each user's first list of a period and source. A full period keeps the
-- users with the lowest lots, so neither coming early nor asking often wins a place.
-- include accounts
-- include monitor_keys
local clock, period_seconds, most = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local now = tonumber(call('HGET', MONITOR, clock)) or 0

local function has_place(sample, lot)
  if call('ZCARD', sample) < most then return true end
  local last = call('ZRANGE', sample, -1, -1, 'WITHSCORES')
  return tonumber(lot) < tonumber(last[2]), last[1]
end

local function is_erased(name, number, at)
  if number ~= '0' then return number_of(name) ~= tonumber(number) end
  return tonumber(at) <= erased_at(name)
end

for i = 4, #ARGV, 6 do
  local name, number, at, source, lot, list = unpack(ARGV, i, i + 5)
  local index = math.floor(at / period_seconds)
  local period = string.format('%s:%d', clock, index)
  local slot = period .. ':' .. source
  local fits, displaced = has_place(SAMPLE .. period, lot)
  local is_over = (index + 1) * period_seconds <= now -- so its windows may have closed
  if fits and not is_over and not is_erased(name, number, at)
    and call('HSETNX', LISTS .. name, slot, list) == 1 then
    if displaced then drop_list(displaced) end
    call('ZADD', SAMPLE .. period, lot, slot .. ' ' .. name)
    call('ZADD', OPEN .. clock .. ':discovery', math.floor(at), slot .. ' ' .. name)
    local outcomes = outcomes_key(name)
    if outcomes then call('PERSIST', outcomes) end
  end
end
