-- Whether retention has removed the event $1, and also later ones of the owner $2 (null: anyone).
SELECT NOT EXISTS (SELECT FROM events WHERE id = $1)
       AND EXISTS (SELECT FROM event_horizons WHERE owner = coalesce($2, owner) AND event > $1)
       AS expired,
       $1 > (SELECT last_value FROM event_ids) AS unknown;
