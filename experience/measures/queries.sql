-- name: labels
SELECT coalesce(label, '') AS label FROM toedac.experience_tasks
WHERE (%(project)s::text IS NULL OR project = %(project)s)
  AND (%(label)s::text IS NULL OR coalesce(label, '') = %(label)s)
  AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
  AND (%(until)s::timestamptz IS NULL OR at < %(until)s)
GROUP BY experience_tasks.label ORDER BY experience_tasks.label IS NOT NULL, min(position);

-- name: strategies
-- An episode's running totals are taken before the filters, which may cut it in two.
WITH handlings AS (
    SELECT failure_class, strategy, fix, e.project, coalesce(label, '') AS label, e.at, e.position,
           recovered, target_met, e.seconds, cleared, cause, fingerprint, probability,
           place = 1 AND probability < 1 AS drawn_first,
           count(*) OVER so_far AS tries_so_far, sum(e.seconds) OVER so_far AS seconds_so_far,
           sum(e.tokens) OVER so_far AS tokens_so_far, sum(e.usd::numeric) OVER so_far AS usd_so_far
    FROM toedac.experience e JOIN toedac.experience_tasks USING (task)
    WHERE source = 'verified' AND policy <> ''
    WINDOW so_far AS (PARTITION BY task, episode ORDER BY place)
)
SELECT mode() WITHIN GROUP (ORDER BY failure_class) AS failure_class,
       mode() WITHIN GROUP (ORDER BY strategy) AS strategy,
       CASE %(by)s::text
           WHEN 'fix' THEN coalesce(fix, '')
           WHEN 'command' THEN fix
           WHEN 'project' THEN project
           WHEN 'label' THEN label
           WHEN 'day' THEN to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD')
           WHEN 'week' THEN to_char(at AT TIME ZONE 'UTC', 'IYYY-"W"IW')
       END AS part,
       array_agg(DISTINCT failure_class) AS classes, array_agg(DISTINCT strategy) AS strategies,
       count(*) AS tried, count(*) FILTER (WHERE recovered) AS recovered,
       count(*) FILTER (WHERE target_met) AS target_met, count(*) FILTER (WHERE cleared) AS cleared,
       mode() WITHIN GROUP (ORDER BY cause COLLATE "C") AS error, count(DISTINCT fingerprint) AS errors,
       count(*) FILTER (WHERE tries_so_far = 1) AS episodes,
       count(*) FILTER (WHERE strategy = 'human-interrupt') AS interruptions,
       avg(seconds::numeric)::float8 AS seconds_per_try,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds_so_far)
           FILTER (WHERE recovered) AS seconds_to_recover,
       (avg(tries_so_far) FILTER (WHERE recovered))::float8 AS attempts_to_recover,
       (avg(tokens_so_far) FILTER (WHERE recovered))::float8 AS tokens_to_recover,
       (avg(usd_so_far) FILTER (WHERE recovered))::float8 AS usd_to_recover,
       array_agg(probability ORDER BY position) FILTER (WHERE drawn_first) AS probabilities,
       array_agg(recovered ORDER BY position) FILTER (WHERE drawn_first) AS successes
FROM handlings, LATERAL (SELECT %(by)s::text IS NOT DISTINCT FROM 'command' AS merged) grouped
WHERE (%(failure_class)s::text IS NULL OR failure_class = %(failure_class)s)
  AND (%(project)s::text IS NULL OR project = %(project)s)
  AND (%(label)s::text IS NULL OR label = %(label)s)
  AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
  AND (%(until)s::timestamptz IS NULL OR at < %(until)s)
  AND NOT (merged AND fix IS NULL)
GROUP BY CASE WHEN NOT merged THEN failure_class END, CASE WHEN NOT merged THEN strategy END, 3
ORDER BY CASE WHEN NOT merged THEN failure_class END, CASE WHEN NOT merged THEN strategy END, 3;

-- name: handlings
SELECT id, task, version, failure, e.at, e.project, e.target, step, failure_class, headline,
       strategy, fix, fix_kind, outcome, recovered, target_met, e.seconds, count(*) OVER () AS total
FROM toedac.experience e JOIN toedac.experience_tasks USING (task)
WHERE source = 'verified' AND policy <> ''
  AND (%(failure_class)s::text IS NULL OR failure_class = %(failure_class)s)
  AND (%(strategy)s::text IS NULL OR strategy = %(strategy)s)
  AND (%(fix)s::text IS NULL OR coalesce(fix, '') = %(fix)s)
  AND (%(project)s::text IS NULL OR e.project = %(project)s)
  AND (%(label)s::text IS NULL OR coalesce(label, '') = %(label)s)
  AND (%(day)s::text IS NULL OR to_char(e.at AT TIME ZONE 'UTC', 'YYYY-MM-DD') = %(day)s)
  AND (%(week)s::text IS NULL OR to_char(e.at AT TIME ZONE 'UTC', 'IYYY-"W"IW') = %(week)s)
  AND (%(since)s::timestamptz IS NULL OR e.at >= %(since)s)
  AND (%(until)s::timestamptz IS NULL OR e.at < %(until)s)
  AND (%(recovered)s::boolean IS NULL OR recovered = %(recovered)s)
ORDER BY e.position DESC LIMIT %(limit)s OFFSET %(offset)s;

-- name: outcomes_of_tasks
-- Of those that have ended or cannot go on alone. A child's failures count for its root.
WITH RECURSIVE family (root, task, completed) AS (
    SELECT task, task, status = 'completed' FROM toedac.experience_tasks
    WHERE parent IS NULL AND status NOT IN ('pending', 'sleeping', 'paused')
      AND (%(project)s::text IS NULL OR project = %(project)s)
      AND (%(label)s::text IS NULL OR coalesce(label, '') = %(label)s)
      AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
      AND (%(until)s::timestamptz IS NULL OR at < %(until)s)
    UNION ALL
    SELECT root, t.task, completed FROM family f JOIN toedac.experience_tasks t ON t.parent = f.task
), roots AS (
    SELECT completed, count(f.task) AS failures,
           bool_or(EXISTS (
               SELECT FROM toedac.experience_records r
               WHERE (r.task, r.episode) = (f.task, f.episode) AND r.thread IS NOT NULL
                 AND r.strategy = 'human-interrupt' AND r.policy <> ''
           )) AS aided
    FROM family LEFT JOIN toedac.experience_failures f ON f.task = family.task
     AND (%(failure_class)s::text IS NULL OR failure_class = %(failure_class)s)
    GROUP BY root, completed
)
SELECT count(*) AS tasks, count(*) FILTER (WHERE completed) AS completed,
       count(*) FILTER (WHERE completed AND NOT aided) AS unaided,
       count(*) FILTER (WHERE failures = 0) AS no_failure
FROM roots;

-- name: uncured
WITH failures AS (
    SELECT f.*, t.project, t.status, t.position, t.status = 'needs_input' AND EXISTS (
        SELECT FROM toedac.experience_handlings h WHERE (h.task, h.failure) = (f.task, f.version)
    ) AS waits
    FROM toedac.experience_failures f JOIN toedac.experience_tasks t USING (task)
    WHERE NOT f.of_child AND NOT EXISTS (SELECT FROM toedac.imported i WHERE i.task = f.task)
      AND (%(failure_class)s::text IS NULL OR failure_class = %(failure_class)s)
      AND (%(project)s::text IS NULL OR project = %(project)s)
      AND (%(label)s::text IS NULL OR coalesce(label, '') = %(label)s)
      AND (%(since)s::timestamptz IS NULL OR f.at >= %(since)s)
      AND (%(until)s::timestamptz IS NULL OR f.at < %(until)s)
), cured AS (
    -- Wherever and whenever it was found. What a person did by hand cannot be done again.
    SELECT DISTINCT fingerprint FROM (
        SELECT fingerprint, helped, row_number() OVER (
            PARTITION BY fingerprint, coalesce(fix, strategy) ORDER BY position DESC
        ) AS back
        FROM toedac.experience
        WHERE trusted AND outcome <> 'rejected' AND (fix IS NOT NULL OR strategy <> ALL(%(asking)s))
    ) tries WHERE helped AND back <= %(latest_tries)s
), costs AS (
    SELECT fingerprint, count(DISTINCT (task, episode)) AS episodes, count(DISTINCT task) AS tasks,
           count(DISTINCT task) FILTER (WHERE waits) AS waiting, sum(questions) AS questions,
           round(sum(seconds::numeric), 3)::float8 AS seconds, max(at) AS last_seen
    FROM failures WHERE NOT EXISTS (SELECT FROM cured WHERE cured.fingerprint = failures.fingerprint)
    GROUP BY fingerprint
), examples AS (
    SELECT DISTINCT ON (fingerprint) fingerprint, failure_class,
           coalesce(nullif(cause, ''), headline) AS error, command, project, task, version
    FROM failures ORDER BY fingerprint, waits IS TRUE DESC, at DESC, position DESC, version DESC
)
SELECT * FROM costs JOIN examples USING (fingerprint)
ORDER BY seconds + questions * %(question_seconds)s DESC, episodes DESC, fingerprint;
