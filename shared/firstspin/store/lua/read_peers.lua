-- The likes of up to `most` recent fans of the artists, leaving out one user.
-- include reading
local user, most = packed(ARGV[1]), tonumber(ARGV[2])

local peers, seen = {}, { [user] = true }
for i = 3, #ARGV do
  local share = math.ceil((most - #peers) / (#ARGV - i + 1))
  for _, peer in ipairs(share > 0 and call('LRANGE', PEERS .. ARGV[i], 0, share) or {}) do
    if not seen[peer] then seen[peer], peers[#peers + 1] = true, peer end
  end
end
return likes_of(peers)
