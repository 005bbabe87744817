-- Included by scripts that change users or artists, which must wait while an export is imported.
if call('HEXISTS', META, 'importing') == 1 then
  return redis.error_reply('TRYAGAIN An import has not finished.')
end
