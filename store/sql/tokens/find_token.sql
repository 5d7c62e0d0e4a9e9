SELECT role, owner, account, ms(expires_at) - ms(now()) AS remaining
FROM tokens WHERE hash = $1 AND NOT revoked;
