-- include accounts
local number = number_of(ARGV[1])
return number and call('GET', THUMBNAIL .. number)
