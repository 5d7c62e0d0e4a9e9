-- Whether a token is bound to the name $1, and the worker with the identity $2 does not have it yet.
SELECT EXISTS (SELECT FROM tokens t WHERE node = $1 AND is_in_force(t))
       AND NOT EXISTS (SELECT FROM nodes WHERE name = $1 AND identity = $2) AS reserved;
