local name, default = unpack(ARGV)

local stored = call('HGET', POSITIONS, name)
if stored then return stored end
call('HSET', POSITIONS, name, default)
return default
