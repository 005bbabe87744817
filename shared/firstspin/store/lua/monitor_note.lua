-- Appends to users' outcomes. The arguments are pairs: a number, and its packed outcomes.
-- include accounts
-- include monitor_keys
local MOST_BYTES = 4000 * OUTCOME_BYTES -- of one user

for i = 1, #ARGV, 2 do
  local key = OUTCOMES .. ARGV[i]
  local bytes = call('APPEND', key, ARGV[i + 1])
  if bytes > #ARGV[i + 1] then
    call('EXPIRE', key, UNWATCHED_SECONDS, 'XX')
  else
    local name = call('HGET', PROFILE .. ARGV[i], 'name')
    if not name then
      call('DEL', key) -- the user has been erased
    elseif call('EXISTS', LISTS .. name) == 0 then
      call('EXPIRE', key, UNWATCHED_SECONDS)
    end
  end
  if bytes > MOST_BYTES then
    call('SET', key, call('GETRANGE', key, -MOST_BYTES / 2, -1), 'XX', 'KEEPTTL')
  end
end
