-- A connection's first statement, since it may be the first after a restore or a crash.
SELECT is_full_after_crash($1) AS is_full FROM enter_timeline();
