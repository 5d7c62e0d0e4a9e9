-- Those that expire within $2, of the owner $1 or of all. A user's token that was made to be short
-- is no surprise until three quarters of its life are over.
SELECT id::text, role, owner, ms(expires_at) - ms(now()) AS remaining FROM tokens
WHERE is_in_force(tokens) AND expires_at <= now() + millis($2)
  AND owner = coalesce($1, owner)
  AND (role = 'worker' OR expires_at - now() < (expires_at - created_at) / 4)
ORDER BY expires_at LIMIT 100;
