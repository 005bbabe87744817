-- Lists that were served by `latest`, oldest first: each one's id, user, list and outcomes.
-- include accounts
-- include monitor_keys
local clock, replay, signal, latest, most = unpack(ARGV)
if clock == 'replay' and call('HGET', MONITOR, 'replay_name') ~= replay then return {} end

local due = {}
local open = OPEN .. clock .. ':' .. signal
for i, id in ipairs(call('ZRANGE', open, '-inf', latest, 'BYSCORE', 'LIMIT', 0, most)) do
  local slot, _, _, name = parts_of(id)
  local outcomes = outcomes_key(name)
  due[i] = { id, name, call('HGET', LISTS .. name, slot), outcomes and call('GET', outcomes) or '' }
end
return due
