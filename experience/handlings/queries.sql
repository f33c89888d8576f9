-- name: handlings
SELECT id, task, version, failure, at, project, target, step, failure_class, headline, strategy,
       fix, fix_kind, outcome, recovered, target_met, seconds, count(*) OVER () AS total
FROM toedac.experience
WHERE source = 'verified'
  AND (%(failure_class)s::text IS NULL OR failure_class = %(failure_class)s)
  AND (%(strategy)s::text IS NULL OR strategy = %(strategy)s)
  AND (%(fix)s::text IS NULL OR coalesce(fix, '') = %(fix)s)
  AND (%(project)s::text IS NULL OR project = %(project)s)
  AND (%(week)s::text IS NULL OR to_char(at AT TIME ZONE 'UTC', 'IYYY-"W"IW') = %(week)s)
  AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
  AND (%(recovered)s::boolean IS NULL OR recovered = %(recovered)s)
ORDER BY position DESC LIMIT %(limit)s OFFSET %(offset)s;
