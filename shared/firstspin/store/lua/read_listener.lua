-- All that a list is made from, as of one moment. The user is given by name, by number, or not at
-- all; in the last case the packed users stand in for their neighborhood. Returns nothing if all
-- is as it was at the read by name that gave `known_stamp`.
-- include accounts
-- include journals
-- include pictures
-- include reading
local fans_cursor, by, user, descriptor, generic_users, picture_until_likes, known_stamp = unpack(ARGV)

local state = call('HMGET', META,
  'artists', 'listeners', 'index_changes', 'catalog', 'model', 'mode', FANS_JOURNAL)
local account = by == 'name' and call('HGET', USERS, user)
local number = by == 'number' and user or account and struct.unpack('<i4', account)
number = number and string.format('%d', number)
local profile = number
  and call('HMGET', PROFILE .. number, 'name', 'city', 'uploaded', 'described', 'descriptor')

local own, neighborhood = {}, ''
if profile and profile[1] then
  local codes = profile[5] and usable_codes(number, descriptor, generic_users)
  local likes = call('HGET', LIKES, packed(number)) or ''
  local picture_counts = codes and #likes / 4 < tonumber(picture_until_likes)
  neighborhood = picture_counts and call('GET', NEIGHBORHOOD .. number) or ''
  own = {
    number,
    profile,
    likes,
    table.concat(call('HGETALL', OPINIONS .. number), ' '),
    codes and 1 or 0,
    picture_counts and codes or '',
    neighborhood,
  }
end
-- Any change to the plays shows in the account, and to others' likes in the fans' journal's head.
local stamp = redis.sha1hex(cmsgpack.pack(state, account, own))
if stamp == known_stamp then return false end
if own[1] then own[#own + 1] = table.concat(call('HGETALL', PLAYS .. number), ' ') end

local fans, cursor = follow(FANS_JOURNAL, fans_cursor, 50)
local whole = not fans or cursor ~= (state[7] or '0-0')
if whole then fans, cursor = call('GET', FANS) or '', state[7] or '0-0' end
local neighbors = by == 'neighbors' and pieces(user, 4)
  or pieces(neighborhood, 4, NEIGHBORHOOD_HEADER_BYTES + 1)
return { stamp, { cursor, whole, fans, unpack(state, 1, 6) }, likes_of(neighbors), unpack(own) }
