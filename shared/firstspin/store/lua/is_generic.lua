-- include journals
-- include pictures
return is_generic(ARGV[1], ARGV[2])
