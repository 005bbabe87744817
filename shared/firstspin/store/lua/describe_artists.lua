return { call_sliced('HMGET', ARTIST_NAMES, ARGV), call_sliced('HMGET', ARTIST_IDS, ARGV) }
