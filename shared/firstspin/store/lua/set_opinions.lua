-- include writable
-- include accounts
-- include artists
local name, opinion, how = unpack(ARGV, 1, 3)
if how == 'remove' and not number_of(name) then return end

local artists = artist_numbers(unpack(cmsgpack.unpack(ARGV[4])))
local opinions = OPINIONS .. (number_of(name) or sign_up(name))
local withdrawn = how == 'replace' and call('HKEYS', opinions) or how == 'remove' and artists or {}
for _, artist in ipairs(withdrawn) do
  if call('HGET', opinions, artist) == opinion then call('HDEL', opinions, artist) end
end
if how ~= 'remove' then
  for _, artist in ipairs(artists) do call('HSET', opinions, artist, opinion) end
end
