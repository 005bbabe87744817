local name, before, after = unpack(ARGV)

if not can_advance(name, before, after) then return false end
call('HSET', POSITIONS, name, after)
return true
