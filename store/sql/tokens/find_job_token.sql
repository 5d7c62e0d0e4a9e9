SELECT j.key, j.id::text, j.owner, j.account, r.attempt, r.open, may_return(r),
       (j.key || j.ancestors)::text AS lineage
FROM runs r JOIN jobs j ON j.key = r.job WHERE r.key = $1;
