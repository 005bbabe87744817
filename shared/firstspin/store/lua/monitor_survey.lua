-- How many lists are open, the latest of them, how many artists there are and, among evenly
-- spaced users, how many have an avatar and how many of those are default ones.
-- include accounts
-- include journals
-- include pictures
-- include monitor_keys
local most, descriptor, generic_users = tonumber(ARGV[1]), ARGV[2], ARGV[3]

local open, lists = 0, {}
for _, set in ipairs({ 'live:discovery', 'live:precision', 'replay:discovery', 'replay:precision' }) do
  open = open + call('ZCARD', OPEN .. set)
  for _, id in ipairs(#lists < most and call('ZRANGE', OPEN .. set, #lists - most, -1) or {}) do
    local slot, _, _, name = parts_of(id)
    lists[#lists + 1] = call('HGET', LISTS .. name, slot)
  end
end

local users, artists = unpack(call('HMGET', META, 'users', 'artists'))
users = tonumber(users) or 0
local avatars, defaults = 0, 0
for place = 1, users, math.max(1, users / most) do
  local number = math.floor(place)
  if call('HGET', PROFILE .. number, 'descriptor') == descriptor then
    avatars = avatars + 1
    if not usable_codes(number, descriptor, generic_users) then defaults = defaults + 1 end
  end
end
return { open, lists, tonumber(artists) or 0, avatars, defaults }
