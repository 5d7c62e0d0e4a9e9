-- Likewise, last first, the chunks that hold the streams $2 before the offset $3 and the
-- position $4.
SELECT end_position, start_offset, frames FROM (
    SELECT *, sum(octet_length(frames)) OVER (ORDER BY end_position DESC)
              - octet_length(frames) AS sent
    FROM (SELECT end_position, log_offset(starts, $2) AS start_offset, frames FROM log_chunks
          WHERE run = $1 AND end_position < $4
            AND log_offset(starts, $2) < least($3::bigint, log_offset(ends, $2))
          ORDER BY end_position DESC LIMIT 500) previous) counted
WHERE sent < 1 << 18 ORDER BY end_position DESC;
