-- Sets users' group and city. An absent one stays as it is, and '' removes it.
-- include writable
-- include accounts
local function set(key, field, value)
  if value == '' then call('HDEL', key, field) elseif value then call('HSET', key, field, value) end
end

local is_backfill = ARGV[2] == '1'
for _, change in ipairs(cmsgpack.unpack(ARGV[1])) do
  local name, details = unpack(change)
  if not (is_backfill and is_gone(name)) then
    local number = number_of(name) or sign_up(name)
    set(GROUPS, packed(number), details.group)
    set(PROFILE .. number, 'city', details.city)
  end
end
