-- Claims a database that is empty, or that holds only an unfinished import.
local importing, users, artists = unpack(call('HMGET', META, 'importing', 'users', 'artists'))
if not importing and (users or artists) then return false end
call('HSET', META, 'importing', ARGV[1])
return true
