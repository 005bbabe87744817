local bytes = 0
for _, topic in ipairs(ARGV) do
  if call('XLEN', TOPIC .. topic) > 0 then bytes = bytes + call('MEMORY', 'USAGE', TOPIC .. topic) end
end
return bytes
