-- name: clear
DELETE FROM toedac.experience_handlings; DELETE FROM toedac.experience_failures;
DELETE FROM toedac.experience_tasks; DELETE FROM toedac.experience_texts;
DELETE FROM toedac.tracking WHERE starts_with(application_name, 'vectors:');

-- name: add_text
INSERT INTO toedac.experience_texts VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING;

-- name: add_task
INSERT INTO toedac.experience_tasks VALUES (%s, %s, %s, %s, %s, %s, %s, %s);

-- name: end_task
UPDATE toedac.experience_tasks SET status = %s, seconds = %s WHERE task = %s;

-- name: add_failure
INSERT INTO toedac.experience_failures VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s);

-- name: start_handling
INSERT INTO toedac.experience_handlings VALUES (
    %(id)s,
    %(task)s, %(number)s, %(position)s, %(version)s, %(at)s, %(session)s, %(actor)s, 'verified',
    %(failure)s, %(episode)s, %(place)s, %(policy)s, %(probability)s, %(strategy)s
);

-- name: finish_handling
UPDATE toedac.experience_handlings SET strategy = %s, fix_kind = %s, fix = %s, outcome = %s, seconds = %s
WHERE task = %s AND number = %s;

-- name: texts_after
SELECT t.key, t.position, t.text, v.key IS NOT NULL AS embedded
FROM toedac.experience_texts t
LEFT JOIN toedac.experience_vectors v ON v.model = %s AND v.key = t.key
-- A report's two texts share a position, so a page must not end between them.
WHERE t.position > %s ORDER BY t.position FETCH FIRST 128 ROWS WITH TIES;

-- name: add_vector
INSERT INTO toedac.experience_vectors VALUES (%s, %s, %s::vector) ON CONFLICT DO NOTHING;

-- name: vector
SELECT embedding::text FROM toedac.experience_vectors WHERE model = %s AND key = %s;

-- name: any_task
SELECT FROM toedac.experience_tasks LIMIT 1;

-- name: threads_with_targets
SELECT thread, target_key FROM toedac.experience_tasks
WHERE target_key = ANY(%s) AND parent IS NULL ORDER BY position DESC LIMIT 1000;

-- name: any_other_task
SELECT FROM toedac.experience_tasks WHERE task <> %s AND status IS NOT NULL LIMIT 1;

-- name: any_other_goal
SELECT FROM toedac.experience_tasks
WHERE target_key <> %s AND status IS NOT NULL
  AND NOT (parent IS NOT NULL AND thread IN (SELECT thread FROM toedac.experience_tasks WHERE task = %s))
LIMIT 1;

-- name: any_other_handling
SELECT FROM toedac.experience WHERE task <> %s LIMIT 1;

-- name: nearest_texts
-- The best by words and the best by vector, among the texts that the caller can use.
WITH usable AS (
    SELECT t.key, t.words, 1 - (v.embedding <=> %(vector)s::vector) AS cosine,
           (SELECT count(*) FROM unnest(t.words) w WHERE w = ANY(%(words)s))
               / sqrt(greatest(cardinality(t.words), 1)) AS shared
    FROM toedac.experience_texts t
    LEFT JOIN toedac.experience_vectors v ON v.model = %(model)s AND v.key = t.key
    WHERE t.kind = %(kind)s AND (%(unhandled)s OR t.key IN (
        SELECT CASE %(kind)s WHEN 'error' THEN error_key ELSE target_key END
        FROM toedac.experience WHERE %(class)s::text IS NULL OR failure_class = %(class)s
    ))
)
(SELECT key, words, cosine FROM usable ORDER BY shared DESC, key LIMIT %(limit)s)
UNION
(SELECT key, words, cosine FROM usable ORDER BY cosine DESC NULLS LAST, key LIMIT %(limit)s);

-- name: these_texts
SELECT t.key, t.words, 1 - (v.embedding <=> %(vector)s::vector) AS cosine
FROM toedac.experience_texts t
LEFT JOIN toedac.experience_vectors v ON v.model = %(model)s AND v.key = t.key
WHERE t.key = ANY(%(keys)s);

-- name: handlings
SELECT task, version, position, at, project, source, strategy, fix_kind, fix, outcome, helped, target_met,
       failure_class, fingerprint, headline, error_key, command, particulars, target, target_key,
       id, trusted
FROM toedac.experience
WHERE (%(class)s::text IS NULL OR failure_class = %(class)s)
  AND (%(all)s OR fingerprint = %(fingerprint)s OR error_key = ANY(%(errors)s)
       OR target_key = ANY(%(targets)s))
ORDER BY position DESC LIMIT 20000;

-- name: tasks_with_targets
SELECT task, target, target_key, status, seconds FROM toedac.experience_tasks
WHERE target_key = ANY(%s) AND task <> %s AND status IS NOT NULL ORDER BY position DESC LIMIT 1000;

-- name: failures_of_tasks
WITH met AS (
    SELECT f.*, h.position, h.fix, h.outcome FROM toedac.experience_failures f
    LEFT JOIN toedac.experience_handlings h ON (h.task, h.failure) = (f.task, f.version)
        AND NOT EXISTS (
            SELECT FROM toedac.experience_retractions r
            WHERE (r.fingerprint, r.fix) = (f.fingerprint, h.fix)
        )
    WHERE f.task = ANY(%s)
), kinds AS (
    SELECT fingerprint, min(failure_class) AS failure_class, min(headline) AS headline,
           count(DISTINCT task) AS tasks, min(version) AS first,
           (array_agg(fix ORDER BY position DESC)
                FILTER (WHERE outcome = 'recovered' AND fix IS NOT NULL))[1] AS fix
    FROM met GROUP BY fingerprint
)
SELECT failure_class, headline, tasks, fix, tried, recovered
FROM kinds, LATERAL (
    SELECT count(*) AS tried, count(*) FILTER (WHERE outcome = 'recovered') AS recovered
    FROM met WHERE (met.fingerprint, met.fix) = (kinds.fingerprint, kinds.fix)
) AS record
ORDER BY tasks DESC, first, fingerprint LIMIT 5;

-- name: classes
SELECT failure_class FROM toedac.experience_failures
UNION SELECT failure_class FROM toedac.experience_reports;

-- name: strategies
-- An episode's running totals are taken before the filters, which may cut it in two.
WITH handlings AS (
    SELECT failure_class, strategy, fix, project, at, position, recovered, target_met, seconds,
           probability, place = 1 AND probability < 1 AS drawn_first,
           count(*) OVER so_far AS tries_so_far, sum(seconds) OVER so_far AS seconds_so_far
    FROM toedac.experience
    WHERE source = 'verified'
    WINDOW so_far AS (PARTITION BY task, episode ORDER BY place)
)
SELECT failure_class, strategy,
       CASE %(by)s::text
           WHEN 'fix' THEN coalesce(fix, '')
           WHEN 'project' THEN project
           WHEN 'week' THEN to_char(at AT TIME ZONE 'UTC', 'IYYY-"W"IW')
       END AS part,
       count(*) AS tried, count(*) FILTER (WHERE recovered) AS recovered,
       count(*) FILTER (WHERE target_met) AS target_met,
       count(*) FILTER (WHERE tries_so_far = 1) AS episodes,
       avg(seconds::numeric)::float8 AS seconds_per_try,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds_so_far)
           FILTER (WHERE recovered) AS seconds_to_recover,
       (avg(tries_so_far) FILTER (WHERE recovered))::float8 AS attempts_to_recover,
       array_agg(probability ORDER BY position) FILTER (WHERE drawn_first) AS probabilities,
       array_agg(recovered ORDER BY position) FILTER (WHERE drawn_first) AS successes
FROM handlings
WHERE (%(class)s::text IS NULL OR failure_class = %(class)s)
  AND (%(project)s::text IS NULL OR project = %(project)s)
  AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

-- name: clear_curation
DELETE FROM toedac.experience_reports; DELETE FROM toedac.experience_retractions;

-- name: add_report
INSERT INTO toedac.experience_reports VALUES (
    %(id)s, %(batch)s, %(version)s, %(position)s, %(at)s, %(actor)s, %(origin)s, %(project)s,
    %(target)s, %(target_key)s, %(command)s, %(error)s, %(error_key)s, %(headline)s,
    %(failure_class)s, %(fingerprint)s, %(particulars)s, %(strategy)s, %(fix_kind)s, %(fix)s,
    %(recovered)s
) ON CONFLICT DO NOTHING;

-- name: trust_report
UPDATE toedac.experience_reports SET trusted = true WHERE id = %s;

-- name: retract_record
INSERT INTO toedac.experience_retractions
SELECT id, fingerprint, fix FROM toedac.experience_records WHERE id = %s ON CONFLICT DO NOTHING;

-- name: retracted_fixes
SELECT fix FROM toedac.experience_retractions WHERE fingerprint = %s AND fix IS NOT NULL;

-- name: known_records
SELECT id, error, fix FROM toedac.experience_records WHERE id = ANY(%s);

-- name: retracted_records
SELECT id FROM toedac.experience_listing WHERE id = ANY(%s) AND retracted;

-- name: list_records
SELECT id, source, trusted, retracted, target, error, fix, instead, strategy, recovered,
       failure_class, command, project, at, origin
FROM toedac.experience_listing
WHERE retracted = %(retracted)s
  AND (%(source)s::text IS NULL OR source = %(source)s)
  AND (%(class)s::text IS NULL OR failure_class = %(class)s)
  AND (%(project)s::text IS NULL OR project = %(project)s)
ORDER BY position DESC LIMIT %(limit)s;

-- name: records_by_prefix
SELECT id, source, trusted, retracted, target, error, fix, instead, strategy, recovered,
       failure_class, command, project, at, origin
FROM toedac.experience_listing WHERE id >= %(prefix)s AND id < %(prefix)s || '~'
ORDER BY id LIMIT 6;
