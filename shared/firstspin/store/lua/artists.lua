-- Included by scripts that name artists. Each is given as (identity, folded name, name, id).
local MOST_ARTISTS = 2 ^ 24 -- the history has three bytes for one

local function add_artist(identity, folded, name, id)
  -- A name that was seen without an id takes the first id that it is seen with.
  local artist = call('HGET', ARTISTS, folded)
  if artist and (id == '' or call('HEXISTS', ARTIST_IDS, artist) == 0) then
    if id ~= '' then call('HINCRBY', META, 'catalog', 1) end
  else
    artist = tostring(call('HINCRBY', META, 'artists', 1) - 1)
    call('HSET', ARTIST_NAMES, artist, name)
    call('HSETNX', ARTISTS, folded, artist)
  end
  if id ~= '' then
    call('HSET', ARTISTS, identity, artist)
    call('HSET', ARTIST_IDS, artist, id)
  end
  return artist
end

-- The artists' numbers, as text. Call it before any other write: it may refuse.
local function artist_numbers(identities, folded, names, ids)
  if (call('HGET', META, 'artists') or 0) + #identities > MOST_ARTISTS then
    for _, artist in ipairs(call_sliced('HMGET', ARTISTS, identities)) do
      if not artist then error('there is no room for more artists') end
    end
  end
  local artists = call_sliced('HMGET', ARTISTS, identities)
  for i, identity in ipairs(identities) do
    artists[i] = artists[i] or call('HGET', ARTISTS, identity)
      or add_artist(identity, folded[i], names[i], ids[i])
  end
  return artists
end

local MOST_TRACKS = 100 -- of one artist; twice as many are let in, so that new ones can rise

local function count_track(artist, track, plays)
  local tracks = TRACKS .. artist
  if call('ZINCRBY', tracks, plays, track) == plays and call('ZCARD', tracks) > 2 * MOST_TRACKS then
    call('ZREMRANGEBYRANK', tracks, 0, -MOST_TRACKS - 1)
  end
end
