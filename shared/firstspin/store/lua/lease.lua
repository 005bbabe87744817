local key, holder, milliseconds = 'fs:lease:' .. ARGV[1], ARGV[2], ARGV[3]

if (call('GET', key) or holder) ~= holder then return false end
call('SET', key, holder, 'PX', milliseconds)
return true
