SELECT key, role, owner, account, node, ms(expires_at) - ms(now()) AS remaining,
       replaced_at IS NOT NULL AS replaced
FROM tokens WHERE hash = $1 AND NOT revoked;
