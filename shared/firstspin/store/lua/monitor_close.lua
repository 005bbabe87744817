-- Stores the score of each list that is still open, so each counts once. After discovery a list
-- waits for precision, and after that it goes.
-- include accounts
-- include monitor_keys
local signal, kept_bytes = ARGV[1], tonumber(ARGV[2])

local function forget_before(outcomes, at)
  local all = call('GET', outcomes)
  if not all or struct.unpack('<I4', all) >= at then return end
  local kept = {}
  for _, outcome in ipairs(pieces(all, OUTCOME_BYTES)) do
    if struct.unpack('<I4', outcome) >= at then kept[#kept + 1] = outcome end
  end
  if #kept == 0 then return call('DEL', outcomes) end
  call('SET', outcomes, table.concat(kept), 'KEEPTTL')
end

local closed = {}
for i = 3, #ARGV, 2 do
  local id, score = ARGV[i], ARGV[i + 1]
  local _, period, clock, name = parts_of(id)
  local at = call('ZSCORE', OPEN .. clock .. ':' .. signal, id)
  if at then
    closed[#closed + 1] = score
    if signal == 'discovery' then
      call('ZREM', SAMPLE .. period, id)
      call('ZREM', OPEN .. clock .. ':discovery', id)
      call('ZADD', OPEN .. clock .. ':precision', at, id)
    else
      drop_list(id)
      local outcomes = outcomes_key(name)
      if outcomes then forget_before(outcomes, tonumber(at)) end
    end
  end
end
if call('APPEND', SCORED .. signal, table.concat(closed)) >= 1.2 * kept_bytes then
  call('SET', SCORED .. signal, call('GETRANGE', SCORED .. signal, -kept_bytes, -1))
end
