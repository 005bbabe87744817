-- include writable
-- include accounts
-- include tokens
local number = number_of(ARGV[1])
return number and revoke_token(number)
