-- The pixels staged under a version; '' if they are no longer wanted; false if they were lost.
-- include accounts
local name, version = ARGV[1], tonumber(ARGV[2])

if version <= erased_at(name) * 1000 + 1 then return '' end
local number = number_of(name)
if not number then return false end
local uploaded, described = unpack(call('HMGET', PROFILE .. number, 'uploaded', 'described'))
if version < (tonumber(uploaded) or 0) or version <= (tonumber(described) or 0) then return '' end
return version == tonumber(uploaded) and call('HGET', PENDING, number)
