-- What the plan does not know. Each count stops at 10,000, so that a scrape stays cheap.
SELECT 'held' AS kind, NULL AS code, count(*) FROM (SELECT FROM live WHERE held LIMIT 10000) counted
UNION ALL
SELECT 'backoff', NULL, count(*) FROM (SELECT FROM live WHERE not_before IS NOT NULL LIMIT 10000) counted
UNION ALL
SELECT 'dependency', NULL, count(*) FROM (SELECT FROM live WHERE unmet > 0 LIMIT 10000) counted
UNION ALL
SELECT 'outbox', NULL, count(*) FROM (SELECT FROM outbox LIMIT 10000) counted
UNION ALL
SELECT 'hung', NULL, count(DISTINCT job)
FROM (SELECT job FROM warnings WHERE code = ANY(string_to_array($2, ',')) LIMIT 10000) counted
UNION ALL
SELECT 'warning', c.code,
       (SELECT count(*) FROM (SELECT FROM warnings w WHERE w.code = c.code LIMIT 10000) counted)
FROM unnest(string_to_array($1, ',')) c (code);
