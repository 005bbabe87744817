-- A rewrite covers the erasures before a time. Later ones may still have had events in the streams.
local covered = tonumber(ARGV[1])

if (tonumber(call('HGET', META, 'last_erasure')) or 0) < covered then
  call('HDEL', META, 'first_erasure', 'last_erasure')
else
  call('HSET', META, 'first_erasure', covered)
end
