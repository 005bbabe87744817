reply(ARGV[1], ARGV[2])
