-- Stores a neighborhood, unless the picture that it was found for has gone.
-- include accounts
local name, codes, neighborhood = unpack(ARGV)

local number = number_of(name)
if number and call('GET', CODES .. number) == codes then
  call('SET', NEIGHBORHOOD .. number, neighborhood)
end
