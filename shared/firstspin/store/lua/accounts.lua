-- Included by scripts that find or create users. An account packs, for one read and one write a
-- batch: the user's number, how many marks they have, the latest time that any of their totals
-- covers, the times of their latest listen and of the last in their history, and when an earlier
-- user of that name was erased. Reads rely on it changing whenever the user's plays do.
local ACCOUNT = '<i4I4I4I4I4d'

local function number_of(name)
  local account = call('HGET', USERS, name)
  return account and (struct.unpack('<i4', account))
end

local function erased_at(name) return tonumber(call('HGET', ERASED, redis.sha1hex(name))) or 0 end

-- A backfill's undated news of such a user may well be from before the erasure.
local function is_gone(name) return not number_of(name) and erased_at(name) > 0 end

-- Numbers are never used again, so nothing that referred to an erased user finds a new one.
local function sign_up(name)
  local number = call('HINCRBY', META, 'users', 1)
  local account = struct.pack(ACCOUNT, number, 0, 0, 0, 0, erased_at(name))
  call('HSET', USERS, name, account)
  call('HSET', PROFILE .. number, 'name', name)
  return number, account
end

-- A set of marks stays under Redis's 512 compact entries, at 8 bytes a mark instead of 55.
local MARKS_A_SHARD = 400

local function shards_for(marks)
  local shards = 1
  while marks > MARKS_A_SHARD * shards do shards = 2 * shards end
  return shards
end

-- Every key that is one user's alone, but for the neighborhood, which can be found again.
local function keys_of(number, account)
  local keys = { PROFILE, PLAYS, TOTALS, HISTORY, OLD_HISTORY, RECENT, OPINIONS, CODES, THUMBNAIL }
  for i, prefix in ipairs(keys) do keys[i] = prefix .. number end
  local _, marks = struct.unpack(ACCOUNT, account)
  for shard = 0, shards_for(marks) - 1 do keys[#keys + 1] = MARKS .. number .. ':' .. shard end
  return keys
end
