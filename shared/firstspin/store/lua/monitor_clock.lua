-- Moves a clock forward. Another replay first drops the open lists of the one before, a few at a
-- time: until they are gone, this returns false.
-- include accounts
-- include monitor_keys
local clock, replay, now = unpack(ARGV)

if clock == 'replay' and call('HGET', MONITOR, 'replay_name') ~= replay then
  for _, signal in ipairs({ 'discovery', 'precision' }) do
    local ids = call('ZRANGE', OPEN .. 'replay:' .. signal, 0, 499)
    for _, id in ipairs(ids) do drop_list(id) end
    if #ids > 0 then return false end
  end
  call('HSET', MONITOR, 'replay_name', replay, clock, now)
elseif tonumber(now) > (tonumber(call('HGET', MONITOR, clock)) or 0) then
  call('HSET', MONITOR, clock, now)
end
return true
