note_erasure(ARGV[1])
