-- Gives a user the token with this digest, in place of any that they had.
-- include writable
-- include accounts
-- include tokens
local name, digest, now = unpack(ARGV)
local number = number_of(name) or sign_up(name)

revoke_token(number)
call('HSET', TOKENS, digest, number)
call('HSET', PROFILE .. number, 'token', digest, 'token_at', now)
