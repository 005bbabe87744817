-- Opens the imported data for writing, and makes every process read it anew.
-- include journals
if call('HGET', META, 'importing') ~= ARGV[1] then return false end

call('HSET', META, 'listeners', call('HLEN', LIKES), unpack(ARGV, 2))
call('HDEL', META, 'importing')
for _, journal in ipairs({ FANS_JOURNAL, INDEX_JOURNAL }) do
  call('DEL', journal)
  note(journal, 1, '')
end
for _, number in ipairs(call('HKEYS', PENDING)) do
  local name, version = unpack(call('HMGET', PROFILE .. number, 'name', 'uploaded'))
  emit('avatar-uploaded', name, { user = name, version = tonumber(version) })
end
return true
