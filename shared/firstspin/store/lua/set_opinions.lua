-- include writable
-- include accounts
local name, opinion, how = unpack(ARGV, 1, 3)
if how == 'remove' and not number_of(name) then return end

local artists = {}
for i = 4, #ARGV do artists[i - 3] = ARGV[i] end
local opinions = OPINIONS .. (number_of(name) or sign_up(name))
local withdrawn = how == 'replace' and call('HKEYS', opinions) or how == 'remove' and artists or {}
for _, artist in ipairs(withdrawn) do
  if call('HGET', opinions, artist) == opinion then call('HDEL', opinions, artist) end
end
if how ~= 'remove' then
  for _, artist in ipairs(artists) do call('HSET', opinions, artist, opinion) end
end
