-- Of the packed users, those who may serve as picture-neighbors: numbers, names and descriptors.
-- include journals
-- include pictures
local users, descriptor, generic_users = unpack(ARGV)

local numbers, names, all_codes = {}, {}, {}
for _, user in ipairs(pieces(users, 4)) do
  local number = string.format('%d', (struct.unpack('<i4', user)))
  local codes = call('HEXISTS', LIKES, user) == 1 and usable_codes(number, descriptor, generic_users)
  if codes then
    local i = #numbers + 1
    numbers[i], names[i], all_codes[i] = user, call('HGET', PROFILE .. number, 'name'), codes
  end
end
return { table.concat(numbers), names, table.concat(all_codes) }
