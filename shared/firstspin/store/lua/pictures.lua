-- Included by scripts that read or change a user's picture.
local function digest_of(codes) return string.sub(redis.sha1hex(codes), 1, 16) end

local function is_generic(codes, generic_users)
  return call('SCARD', SHARERS .. digest_of(codes)) >= tonumber(generic_users)
end

-- The user's descriptor, if it is of this kind and says something about them.
local function usable_codes(number, descriptor, generic_users)
  if call('HGET', PROFILE .. number, 'descriptor') ~= descriptor then return false end
  local codes = call('GET', CODES .. number)
  return codes and not is_generic(codes, generic_users) and codes
end

-- Replaces the descriptor, or with '' removes it, and tells the index whom that affects.
local function set_codes(number, codes, generic_users)
  local old = call('GET', CODES .. number) or ''
  if old == codes then return end
  local affected = {}

  local function share(command, shared_codes, crossing)
    local sharers = SHARERS .. digest_of(shared_codes)
    call(command, sharers, number)
    if call('SCARD', sharers) == crossing then -- it has just become generic, or stopped being so
      for _, user in ipairs(call('SMEMBERS', sharers)) do affected[#affected + 1] = packed(user) end
    end
  end

  if old ~= '' then share('SREM', old, generic_users - 1) end
  if codes ~= '' then
    share('SADD', codes, tonumber(generic_users))
    call('SET', CODES .. number, codes)
  else
    call('DEL', CODES .. number)
  end
  call('DEL', NEIGHBORHOOD .. number)
  if call('HEXISTS', LIKES, packed(number)) == 1 then affected[#affected + 1] = packed(number) end
  note_index(affected)
end

-- A version later than the user's last, even if the clock has not moved or has gone back.
local function next_version(number, now)
  local last = tonumber(call('HGET', PROFILE .. number, 'uploaded')) or 0
  return math.max(math.ceil(now * 1000), last + 1)
end

local function forget_picture(number, generic_users, now)
  set_codes(number, '', generic_users)
  call('DEL', THUMBNAIL .. number)
  call('HDEL', PENDING, number)
  note_erasure(now)
end
