-- Writes exported keys, and works out again what is derived from them.
-- include journals
-- include pictures
if call('HGET', META, 'importing') ~= ARGV[1] then return false end

local WRITERS = { hash = 'HSET', list = 'RPUSH', set = 'SADD', string = 'SET', zset = 'ZADD' }
local at = 2
while ARGV[at] do
  local key, kind, count = unpack(ARGV, at, at + 2)
  local items = {}
  for i = 1, tonumber(count) do items[i] = ARGV[at + 2 + i] end
  at = at + 3 + count

  for i = 1, kind == 'zset' and #items or 0, 2 do items[i], items[i + 1] = items[i + 1], items[i] end
  call_sliced(WRITERS[kind], key, items)
  if key == LIKES then
    for _, like in ipairs(pieces(items[2], 4)) do
      local artist = struct.unpack('<i4', like)
      call('BITFIELD', FANS, 'INCRBY', 'i32', '#' .. artist, 1)
      add_peer(artist, items[1])
    end
  elseif string.sub(key, 1, #CODES) == CODES then
    call('SADD', SHARERS .. digest_of(items[1]), string.sub(key, #CODES + 1))
  end
end
return true
