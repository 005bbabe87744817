-- Trims a topic, unless the grace is negative. Returns its last id, entries ever added and length.
local topic, grace = ARGV[1], tonumber(ARGV[2])
local stream = TOPIC .. topic
if call('EXISTS', stream) == 0 then return { '0-0', 0, 0 } end

if grace >= 0 then
  local keep_time, keep_sequence = (call('TIME')[1] - grace + 1) * 1000, 0
  local positions = call('HGETALL', POSITIONS)
  for i = 1, #positions, 2 do
    local time, sequence = string.match(positions[i + 1], '^(%d+)-(%d+) ')
    if time and string.sub(positions[i], 1, #topic + 1) == topic .. '/' then
      time, sequence = tonumber(time), sequence + 1
      if time < keep_time or (time == keep_time and sequence < keep_sequence) then
        keep_time, keep_sequence = time, sequence
      end
    end
  end
  call('XTRIM', stream, 'MINID', string.format('%d-%d', keep_time, keep_sequence))
end

local info, fields = call('XINFO', 'STREAM', stream), {}
for i = 1, #info, 2 do fields[info[i]] = info[i + 1] end
return { fields['last-generated-id'], fields['entries-added'], fields['length'] }
