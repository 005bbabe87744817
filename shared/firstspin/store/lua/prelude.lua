-- Put before every script: the keys, and what most scripts need.
local call = redis.call

local META = 'fs:meta'                 -- hash: the format, counters and switches
local POSITIONS = 'fs:positions'       -- hash: subscription -> position
local USERS = 'fs:users'               -- hash: name -> account (see accounts.lua)
local ERASED = 'fs:erased'             -- hash: digest of a name -> when it was erased
local IMPORTS = 'fs:imports'           -- hash: digest of an import -> when it was first seen
local LIKES = 'fs:likes'               -- hash: packed user -> packed artists
local GROUPS = 'fs:groups'             -- hash: packed user -> group
local TOKENS = 'fs:tokens'             -- hash: digest of a scrobbler's token -> user
local PENDING = 'fs:pending'           -- hash: user -> pixels that wait to be described
local ARTISTS = 'fs:artists'           -- hash: identity -> artist
local ARTIST_NAMES = 'fs:artist-names' -- hash: artist -> name as first seen
local ARTIST_IDS = 'fs:artist-ids'     -- hash: artist -> the operator's id
local CATALOG = 'fs:catalog:'          -- + a field's name; hash: artist -> JSON
local MODELS = 'fs:models'             -- hash: version -> what it was fitted on
local MODEL = 'fs:model:'              -- + version; list: the snapshot, in chunks
local FANS = 'fs:fans'                 -- string: a big-endian int32 for each artist
local FANS_JOURNAL = 'fs:journal:fans'   -- stream: packed (artist, fans) pairs
local INDEX_JOURNAL = 'fs:journal:index' -- stream: packed users whom the index must look at

-- Followed by a user's number. They are short because there is one of each for every user.
local PROFILE = 'fs:u:'      -- hash: name, city, avatar versions
local PLAYS = 'fs:p:'        -- hash: artist -> playcount
local TOTALS = 'fs:t:'       -- hash: artist -> packed (counted until, snapshot)
local MARKS = 'fs:m:'        -- sets, one for each shard: the reports already counted
local HISTORY = 'fs:h:'      -- string: artist and time of the latest listens
local OLD_HISTORY = 'fs:o:'  -- list: the same, in sealed chunks
local RECENT = 'fs:r:'       -- string: packed (artist, digest, time) of the latest tracks
local OPINIONS = 'fs:x:'     -- hash: artist -> pick or dislike
local CODES = 'fs:c:'        -- string: the avatar's descriptor
local THUMBNAIL = 'fs:i:'    -- string: JPEG
local NEIGHBORHOOD = 'fs:n:' -- string: a header, then packed users

local SHARERS = 'fs:s:'      -- + a descriptor's digest; set: the users who have that picture
local PEERS = 'fs:peers:'    -- + artist; list: the latest fans, packed
local TRACKS = 'fs:tracks:'  -- + artist; hash: title, NUL, id -> plays
local TOPIC = 'fs:topic:'    -- + name; stream

local function packed(number) return struct.pack('<i4', number) end

local function pieces(text, width, start)
  local found = {}
  for at = start or 1, #text, width do found[#found + 1] = string.sub(text, at, at + width - 1) end
  return found
end

-- A variadic command in slices, since unpack() is limited to a few thousand values.
local function call_sliced(command, key, arguments)
  local replies = {}
  for first = 1, #arguments, 4000 do
    local reply = call(command, key, unpack(arguments, first, math.min(first + 3999, #arguments)))
    if type(reply) == 'table' then
      if first == 1 then replies = reply else
        for i = 1, #reply do replies[first + i - 1] = reply[i] end
      end
    end
  end
  return replies
end

local function append(topic, key, value) call('XADD', TOPIC .. topic, '*', 'k', key, 'v', value) end

-- An event that commits with the script's other writes.
local function emit(topic, key, event)
  event.v = 1
  append(topic, key, cjson.encode(event))
end

local function reply(reply_to, body)
  local address, ticket = string.match(reply_to, '^(%x+)/(%d+)$')
  if address then call('PUBLISH', 'fs:mail:' .. address, ticket .. ' ' .. body) end
end

-- The AOF keeps deleted bytes until it is rewritten. META has the span of those that it may hold.
local function note_erasure(now)
  call('HSETNX', META, 'first_erasure', now)
  call('HSET', META, 'last_erasure', now)
end

-- Whether the step from `before` to `after` may be stored. Storing it twice is fine.
local function can_advance(name, before, after)
  local stored = call('HGET', POSITIONS, name)
  return stored == before or stored == after
end
