-- include journals
local users, cursor = follow(INDEX_JOURNAL, ARGV[1], 500)
local counters = call('HMGET', META, 'users', 'index_changes', INDEX_JOURNAL)
return { users, cursor, counters[1] or 0, counters[2] or 0, counters[3] or '0-0' }
