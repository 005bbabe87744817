-- All that is kept of the users in a range, as of one moment: (key, type, contents) triples.
-- include accounts
local READERS = {
  hash = function(key) return call('HGETALL', key) end,
  list = function(key) return call('LRANGE', key, 0, -1) end,
  set = function(key) return call('SMEMBERS', key) end,
  string = function(key) return { call('GET', key) } end,
  zset = function(key) return call('ZRANGE', key, 0, -1, 'WITHSCORES') end,
}
local found = {}

local function add_key(key)
  local kind = call('TYPE', key).ok
  if kind ~= 'none' then found[#found + 1] = { key, kind, READERS[kind](key) } end
end

local function add_field(key, field)
  local value = call('HGET', key, field)
  if value then found[#found + 1] = { key, 'hash', { field, value } } end
  return value
end

for number = tonumber(ARGV[1]), tonumber(ARGV[2]) do
  local name = call('HGET', PROFILE .. number, 'name')
  if name then
    for _, key in ipairs(keys_of(number, add_field(USERS, name))) do add_key(key) end
    add_field(LIKES, packed(number))
    add_field(GROUPS, packed(number))
    add_field(PENDING, tostring(number))
  end
end
return found
