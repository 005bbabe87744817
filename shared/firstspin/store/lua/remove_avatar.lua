-- Takes a version of its own, so that an upload still in flight cannot bring the picture back.
-- include writable
-- include accounts
-- include journals
-- include pictures
local name, now, generic_users = unpack(ARGV)

local number = number_of(name)
if not number then return end
local version = next_version(number, now)
call('HSET', PROFILE .. number, 'uploaded', version, 'described', version, 'descriptor', '')
forget_picture(number, generic_users, now)
