-- Included by the monitor's scripts. A list is on one of two clocks, 'live' or 'replay'. Its slot
-- is 'clock:period:source', and its id is its slot, a space and its user's name.
-- A user's lists go by name, since a newcomer has no number yet.
local MONITOR = 'fs:monitor'          -- hash: the clocks, the replay's name, and the summary
local LISTS = 'fs:monitor:lists:'     -- + name; hash: slot -> list
local OUTCOMES = 'fs:monitor:did:'    -- + number; string: packed (time, artist, signal)
local SAMPLE = 'fs:monitor:sample:'   -- + 'clock:period'; sorted set: id -> its user's lot
local OPEN = 'fs:monitor:open:'       -- + 'clock:signal'; sorted set: id -> when it was served
local SCORED = 'fs:monitor:scored:'   -- + signal; string: packed scores, oldest first

local OUTCOME_BYTES = 9
-- Without an open list, outcomes are kept only in case they have overtaken one.
local UNWATCHED_SECONDS = 120

local function parts_of(id) return string.match(id, '^(((%a+):%d+):%a+) (.*)$') end

local function outcomes_key(name)
  local number = number_of(name)
  return number and OUTCOMES .. number
end

local function drop_list(id)
  local slot, period, clock, name = parts_of(id)
  call('ZREM', SAMPLE .. period, id)
  call('ZREM', OPEN .. clock .. ':discovery', id)
  call('ZREM', OPEN .. clock .. ':precision', id)
  call('HDEL', LISTS .. name, slot)
  local outcomes = call('EXISTS', LISTS .. name) == 0 and outcomes_key(name)
  if outcomes then call('EXPIRE', outcomes, UNWATCHED_SECONDS) end
end
