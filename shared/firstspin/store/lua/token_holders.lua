-- The next cursor, and a page of (name, when their token was issued).
-- include tokens
local cursor, fields = unpack(call('HSCAN', TOKENS, ARGV[1], 'COUNT', 1000))
local page = {}
for i = 1, #fields, 2 do
  local name, at = holder_of(fields[i], fields[i + 1])
  if name then page[#page + 1] = { name, at } end
end
return { cursor, page }
