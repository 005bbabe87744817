-- Included by the scripts for scrobblers' tokens. A token is valid only while its user's profile
-- has its digest, so that erasing the user revokes it.

-- The user's name, and when the token was issued.
local function holder_of(digest, number)
  local held, name, at = unpack(call('HMGET', PROFILE .. number, 'token', 'name', 'token_at'))
  if held == digest then return name, at end
end

local function revoke_token(number)
  local digest = call('HGET', PROFILE .. number, 'token')
  if not digest then return false end
  call('HDEL', TOKENS, digest)
  call('HDEL', PROFILE .. number, 'token', 'token_at')
  return true
end
