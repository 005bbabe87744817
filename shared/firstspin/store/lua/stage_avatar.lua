-- Keeps an upload's pixels for the descriptor service, and announces them. Returns their version.
-- include writable
-- include accounts
-- include journals
-- include pictures
local name, pixels, now, backfill, reply_to = unpack(ARGV)

if backfill == '1' and is_gone(name) then
  reply(reply_to, '')
  return 0
end
local number = number_of(name) or sign_up(name)
local version = next_version(number, math.max(now, erased_at(name) + 0.002))
call('HSET', PENDING, number, pixels)
call('HSET', PROFILE .. number, 'uploaded', version)
emit('avatar-uploaded', name, {
  user = name, version = version, backfill = backfill == '1', reply_to = reply_to ~= '' and reply_to or nil,
})
return version
