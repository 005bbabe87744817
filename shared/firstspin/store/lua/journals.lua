-- Included by scripts that write or follow a journal: a capped stream of changes, which lets a
-- process keep a copy exact. META holds each journal's head under the journal's own key.
local function note(journal, most, change)
  call('HSET', META, journal, call('XADD', journal, 'MAXLEN', '~', most, '*', 'c', change))
end

local function note_index(users)
  if #users == 0 then return end
  note(INDEX_JOURNAL, 20000, table.concat(users))
  call('HINCRBY', META, 'index_changes', #users)
end

-- The changes after `cursor`, and the cursor after them. The changes are false when the cursor is
-- not in the journal: it was trimmed away, or Redis was restored from a backup.
local function follow(journal, cursor, most)
  local head = call('HGET', META, journal) or '0-0'
  if cursor == head then return '', head end
  local entries = cursor ~= '' and call('XRANGE', journal, cursor, '+', 'COUNT', most + 1)
  if not (entries and entries[1] and entries[1][1] == cursor) then return false, head end
  local changes = {}
  for i = 2, #entries do changes[i - 1] = entries[i][2][2] end
  return table.concat(changes), entries[#entries][1]
end

local function change_fans(artists, change_of)
  local changes = {}
  for i, artist in ipairs(artists) do
    local fans = call('BITFIELD', FANS, 'INCRBY', 'i32', '#' .. artist, change_of[artist] or -1)[1]
    changes[i] = struct.pack('<i4i4', artist, fans)
  end
  if #changes > 0 then note(FANS_JOURNAL, 200, table.concat(changes)) end
end

local MOST_PEERS = 250

local function add_peer(artist, user)
  if call('LPUSH', PEERS .. artist, user) > MOST_PEERS then call('RPOP', PEERS .. artist) end
end
