-- include tokens
local number = call('HGET', TOKENS, ARGV[1])
return number and (holder_of(ARGV[1], number))
