-- include accounts
-- include journals
-- include pictures
local name, descriptor, generic_users = unpack(ARGV)

local number = number_of(name)
return number and usable_codes(number, descriptor, generic_users)
