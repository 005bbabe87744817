-- Makes an uploaded snapshot a version, serves it unless one is pinned, and drops the oldest.
local upload, chunks, info, most_kept = MODEL .. ARGV[1], tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4])
if call('LLEN', upload) ~= chunks then return false end

local version = call('HINCRBY', META, 'models', 1)
call('RENAME', upload, MODEL .. version)
call('PERSIST', MODEL .. version)
call('HSET', MODELS, version, info)
if not call('HGET', META, 'pinned') then call('HSET', META, 'model', version) end
for _, old in ipairs(call('HKEYS', MODELS)) do
  if tonumber(old) <= version - most_kept and old ~= call('HGET', META, 'model') then
    call('HDEL', MODELS, old)
    call('UNLINK', MODEL .. old)
  end
end
return version
