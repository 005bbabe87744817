-- The names and the groups of the packed users.
local users, names = pieces(ARGV[1], 4), {}
for i, user in ipairs(users) do
  names[i] = call('HGET', PROFILE .. struct.unpack('<i4', user), 'name')
end
return { names, call_sliced('HMGET', GROUPS, users) }
