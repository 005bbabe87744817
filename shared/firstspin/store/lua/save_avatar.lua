-- Stores a described picture, unless a later one is there. A flat picture has no codes.
-- include writable
-- include accounts
-- include journals
-- include pictures
local name, version, descriptor, codes, thumbnail, generic_users, backfill = unpack(ARGV)
version = tonumber(version)

if version <= erased_at(name) * 1000 then return end
local number = number_of(name) or sign_up(name)
local profile = PROFILE .. number
local uploaded, described = unpack(call('HMGET', profile, 'uploaded', 'described'))
if version < (tonumber(described) or 0) then return end

call('HSET', profile, 'described', version, 'descriptor', descriptor)
if version >= (tonumber(uploaded) or 0) then
  call('HSET', profile, 'uploaded', version)
  call('HDEL', PENDING, number)
end
set_codes(number, codes, generic_users)
if thumbnail ~= '' then call('SET', THUMBNAIL .. number, thumbnail) else call('DEL', THUMBNAIL .. number) end
emit('descriptor-computed', name, { user = name, version = version, backfill = backfill == '1' })
