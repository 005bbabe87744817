-- Runs each transaction whose guards hold, and returns its replies, or else false.
-- transactions.py makes the argument, and declares every key in it.
local call, unpack = redis.call, unpack

local function hold(guards)
  for _, guard in ipairs(guards) do
    local relation, expected = guard[1], guard[2]
    local found = call(unpack(guard, 3)) or ''
    if relation == '=' and found ~= expected or relation == '<' and found >= expected then
      return false
    end
  end
  return true
end

local function run(commands)
  local replies = {}
  for i, command in ipairs(commands) do replies[i] = call(unpack(command)) end
  return replies
end

local outcomes = {}
for i, transaction in ipairs(cmsgpack.unpack(ARGV[1])) do
  outcomes[i] = hold(transaction[1]) and run(transaction[2])
end
return outcomes
