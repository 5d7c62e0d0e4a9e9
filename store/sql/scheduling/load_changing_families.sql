-- The jobs whose descendants are being cancelled, blocked or patched, and should not start meanwhile.
SELECT DISTINCT job AS key FROM follow_ups f
WHERE after + 1 IS DISTINCT FROM until -- One locked job does not stop its whole family.
  AND (task IN ('cancel_descendants', 'patch_trials')
       OR (task = 'refresh_trials' AND (SELECT blocked_by IS NOT NULL FROM live WHERE job = f.job)))
ORDER BY 1;
