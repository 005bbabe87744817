-- For each user in a range who has played anything: 'artist plays ...', and their descriptor.
-- include journals
-- include pictures
local first, last, descriptor, generic_users = unpack(ARGV)

local plays, codes = {}, {}
for number = tonumber(first), tonumber(last) do
  local own = call('HGETALL', PLAYS .. number)
  if #own > 0 then
    plays[#plays + 1] = table.concat(own, ' ')
    codes[#plays] = usable_codes(number, descriptor, generic_users) or ''
  end
end
return { plays, codes }
