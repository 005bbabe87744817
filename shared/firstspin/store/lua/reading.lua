-- Included by scripts that gather evidence.
local NEIGHBORHOOD_HEADER_BYTES = 16

-- Each of the packed users' likes, and then -1.
local function likes_of(users)
  local likes = call_sliced('HMGET', LIKES, users)
  for i = 1, #users do likes[i] = likes[i] or '' end
  likes[#users + 1] = ''
  return table.concat(likes, packed(-1))
end
