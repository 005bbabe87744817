"""Every layout that is recognised, and the headings that each field goes by."""

COLUMNS = {
    "user": ("user", "user_id", "username", "listener", "listener_id", "uid"),
    "artist": ("artist", "artist_name", "band"),
    "artist_id": ("artist_id",),
    "track": ("track", "track_name", "title", "song"),
    "track_id": ("track_id",),
    "id": ("listen_id",),
    "time": ("listened_at", "as_of", "uts", "timestamp", "time", "date"),
    "plays": ("plays", "playcount", "count", "weight"),
    "rating": ("rating",),
}
