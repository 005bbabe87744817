for i = 2, #ARGV, 2 do append(ARGV[1], ARGV[i], ARGV[i + 1]) end
