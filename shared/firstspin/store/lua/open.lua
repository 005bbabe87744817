-- Stamps an empty database. Returns what the database is stamped with.
local format, like_after, identity = unpack(ARGV)

if not call('HGET', META, 'format') then
  call('HSET', META, 'format', format, 'like_after', like_after, 'identity', identity)
elseif call('HGET', META, 'format') == format and not call('HGET', META, 'artists') then
  call('HSET', META, 'like_after', like_after) -- nothing has been counted yet
end
return call('HMGET', META, 'format', 'like_after', 'identity')
