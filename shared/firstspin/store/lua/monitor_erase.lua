-- Removes a user's open lists and outcomes. Scores hold neither a user nor an artist.
-- include accounts
-- include monitor_keys
local name, number, now = unpack(ARGV)

local slots = call('HKEYS', LISTS .. name)
for _, slot in ipairs(slots) do drop_list(slot .. ' ' .. name) end
if call('DEL', OUTCOMES .. number) + #slots > 0 then note_erasure(now) end
