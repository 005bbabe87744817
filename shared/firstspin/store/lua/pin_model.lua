-- Serves a version until it is unpinned; with none given, unpins and serves the newest.
local version = ARGV[1]
if version then
  if call('HEXISTS', MODELS, version) == 0 then return false end
  call('HSET', META, 'model', version, 'pinned', 1)
else
  call('HDEL', META, 'pinned')
  local newest = call('HGET', META, 'models')
  if newest then call('HSET', META, 'model', newest) end
end
return true
