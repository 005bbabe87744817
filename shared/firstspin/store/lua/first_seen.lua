-- include writable
call('HSETNX', IMPORTS, ARGV[1], ARGV[2])
return call('HGET', IMPORTS, ARGV[1])
