-- A worker of protocol 1 knows a run by its number alone, and may hold one that a restore has
-- forgotten. No more than one run is made in a microsecond, so the clock is beyond any such number.
SELECT check_term($1), setval(sequence, greatest(nextval(sequence) + (random() * 1e9)::bigint,
                                                 ms(now()) * 1000))
FROM pg_get_serial_sequence('runs', 'key') sequence;
