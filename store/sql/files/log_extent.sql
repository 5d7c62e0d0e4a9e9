-- What is stored of one run's log, as offsets in the streams $4.
SELECT key AS run, open, log_offset(log_end, $4) AS end_offset,
       log_offset(gap_start, $4) AS gap_start, log_offset(gap_end, $4) AS gap_end,
       causes_of_gap(runs) AS gap_causes
FROM runs WHERE job = $1 AND attempt = $2::bigint AND rank = $3::bigint;
