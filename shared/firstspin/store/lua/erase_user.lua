-- Removes a user from every key, and leaves a digest of the name to turn away older events.
-- include writable
-- include accounts
-- include journals
-- include pictures
local name, now, generic_users, is_repeat = unpack(ARGV)

local earlier = erased_at(name)
if is_repeat == '1' and tonumber(now) <= earlier then return end
local event = { user = name, at = tonumber(now) }

call('HDEL', ERASED, redis.sha1hex(name)) -- a full Redis lets a script go on if it deletes first
call('HSET', ERASED, redis.sha1hex(name), math.max(now, earlier))
local account = call('HGET', USERS, name)
if not account then return emit('user-deleted', name, event) end
local number = struct.unpack(ACCOUNT, account)

forget_picture(number, generic_users, now)
local liked = {}
for i, like in ipairs(pieces(call('HGET', LIKES, packed(number)) or '', 4)) do
  liked[i] = struct.unpack('<i4', like)
  call('LREM', PEERS .. liked[i], 0, packed(number))
end
change_fans(liked, {})
if #liked > 0 then call('HINCRBY', META, 'listeners', -1) end
call('HDEL', LIKES, packed(number))
call('HDEL', GROUPS, packed(number))
call('HDEL', TOKENS, call('HGET', PROFILE .. number, 'token') or '')
for _, key in ipairs(keys_of(number, account)) do call('UNLINK', key) end
call('HDEL', USERS, name)
call('HINCRBY', META, 'reports', 1)
event.number = number
emit('user-deleted', name, event)
