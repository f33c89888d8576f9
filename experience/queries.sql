-- name: clear
DELETE FROM toedac.experience_handlings; DELETE FROM toedac.experience_failures;
DELETE FROM toedac.experience_tasks; DELETE FROM toedac.experience_records;
DELETE FROM toedac.experience_retractions; DELETE FROM toedac.experience_texts;
DELETE FROM toedac.experience_documents; DELETE FROM toedac.experience_terms;
DELETE FROM toedac.experience_templates; DELETE FROM toedac.experience_trials;
DELETE FROM toedac.tracking WHERE starts_with(application_name, 'vectors:');

-- name: add_task
INSERT INTO toedac.experience_tasks (
    task, position, thread, parent, project, owner, target, target_key, workspace, label, at
) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s);

-- name: end_task
WITH records AS (
    UPDATE toedac.experience_records SET status = %(status)s
    WHERE task = %(task)s AND thread IS NOT NULL
)
UPDATE toedac.experience_tasks
SET status = %(status)s, seconds = %(seconds)s, tokens = %(tokens)s, usd = %(usd)s
-- With no status a task is in no forecast. How an imported one ended is only another's word.
WHERE task = %(task)s AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = %(task)s);

-- name: add_failure
-- A try that a handling called for is part of that handling's time and episode.
WITH handling AS (
    SELECT h.episode FROM toedac.experience_handlings h
    JOIN toedac.experience_failures f ON (f.task, f.version) = (h.task, h.failure)
    WHERE h.task = %(task)s AND f.step = %(step)s ORDER BY h.version DESC LIMIT 1
), try AS (
    -- Read here, so that the projection need not follow every attempt that passes. A check
    -- records no time of its own, and has taken the time since the event before.
    SELECT coalesce((e.data ->> 'seconds')::float8, (
        SELECT extract(epoch FROM e.at - before.at) FROM toedac.v_events before
        WHERE (before.stream, before.version) = (e.stream, e.version - 1)
    )) AS seconds
    FROM toedac.v_events e
    WHERE e.stream = %(task)s AND e.version BETWEEN %(version)s - 200 AND %(version)s
      AND e.type = %(tried_in)s AND NOT EXISTS (SELECT FROM handling)
      AND coalesce('action:' || (e.data #>> '{key,action}'), %(step)s) = %(step)s
    ORDER BY e.version DESC LIMIT 1
)
INSERT INTO toedac.experience_failures VALUES (
    %(task)s, %(version)s, %(step)s, %(phase)s, %(failure_class)s, %(fingerprint)s, %(headline)s,
    %(error)s, %(command)s, %(particulars)s, %(recorded_fingerprint)s, %(cause)s, %(at)s,
    coalesce((SELECT episode FROM handling), %(version)s), coalesce((SELECT seconds FROM try), 0),
    coalesce((
        SELECT data ->> 'status' <> 'completed' FROM toedac.v_events
        WHERE stream = %(task)s AND version BETWEEN %(version)s - 200 AND %(version)s
          AND type = 'child.returned' AND 'action:' || (data ->> 'action') = %(step)s
        ORDER BY version DESC LIMIT 1
    ), false)
);

-- name: count_question
UPDATE toedac.experience_failures SET questions = questions + 1
WHERE (task, version) = (%(task)s, %(failure)s);

-- name: count_seconds
UPDATE toedac.experience_failures f SET seconds = f.seconds + %(seconds)s
FROM toedac.experience_handlings h WHERE h.id = %(id)s AND (f.task, f.version) = (h.task, h.failure);

-- name: start_handling
INSERT INTO toedac.experience_handlings VALUES (
    %(id)s, %(task)s, %(position)s, %(version)s, %(at)s, %(session)s, %(actor)s,
    CASE WHEN EXISTS (SELECT FROM toedac.imported WHERE task = %(task)s) THEN 'reported' ELSE 'verified' END,
    %(failure)s, %(episode)s, %(place)s, %(policy)s, %(probability)s, %(rules)s
);

-- name: taught
-- What a person writes out is a lesson of their own, even if a remedy had offered the same.
UPDATE toedac.experience_handlings h SET rules = '{}' FROM toedac.experience_failures f
WHERE h.task = %s AND (f.task, f.version, f.step) = (h.task, h.failure, %s);

-- name: finish_handling
WITH h AS (DELETE FROM toedac.experience_handlings WHERE id = %(id)s RETURNING *)
INSERT INTO toedac.experience_records (
    id, task, position, version, at, session, actor, source, trusted, origin, thread, parent,
    project, failure, episode, place, policy, probability, step, phase, failure_class, fingerprint,
    target_key, strategy, fix_kind, outcome, helped, seconds, tokens, usd, fix, headline,
    particulars, command, target, error, recorded_fingerprint, cause, workspace, cleared, remedy,
    template, rendered
)
SELECT h.id, h.task, h.position, h.version, h.at, h.session, h.actor, h.source,
       h.source = 'verified', h.task, t.thread, t.parent, t.project, h.failure, h.episode, h.place,
       h.policy, h.probability, f.step, f.phase, f.failure_class, f.fingerprint, t.target_key,
       %(strategy)s, %(fix_kind)s, %(outcome)s, %(outcome)s = 'recovered', %(seconds)s, %(tokens)s,
       %(usd)s, %(fix)s, f.headline, f.particulars, f.command, t.target, f.error,
       f.recorded_fingerprint, f.cause, t.workspace, %(outcome)s IN ('recovered', 'changed'),
       h.rules -> %(fix)s::text ->> 'remedy', h.rules -> %(fix)s::text ->> 'template',
       h.rules -> %(fix)s::text ->> 'template' IS NOT NULL AND %(strategy)s <> 'human-interrupt'
FROM h
JOIN toedac.experience_failures f ON (f.task, f.version) = (h.task, h.failure)
JOIN toedac.experience_tasks t ON t.task = h.task
-- An abandoned handling says nothing about its fix.
WHERE %(outcome)s <> 'abandoned';

-- name: error_came_back
UPDATE toedac.experience_records SET cleared = false
WHERE (task, step, fingerprint) = (%(task)s, %(step)s, %(fingerprint)s) AND thread IS NOT NULL
  AND cleared AND NOT helped;

-- name: credit_steps_forward
-- A different failure may be a step forward or fresh damage; only the step's passing tells. If a
-- person then put things right by hand, nothing says which it was, unless they gave that fix too.
UPDATE toedac.experience_records r SET helped = true, redone = EXISTS (
    SELECT FROM toedac.experience_records later,
         unnest((regexp_split_to_array(r.fix, '[\s''"<>]+'))[2:]) AS word
    WHERE (later.task, later.step) = (r.task, r.step) AND later.thread IS NOT NULL
      AND later.position > r.position AND word ~ '^[^-]' AND strpos(r.cause, word) > 0
      AND word = ANY(regexp_split_to_array(later.fix, '[\s''"<>]+'))
)
WHERE (task, step) = (%(task)s, %(step)s) AND thread IS NOT NULL AND cleared AND NOT helped
  AND (%(by_itself)s OR strategy = 'human-interrupt');

-- name: add_cure
INSERT INTO toedac.experience_records (
    id, task, position, version, at, session, actor, source, trusted, origin, thread, parent,
    project, failure, episode, step, phase, failure_class, fingerprint, target_key, strategy,
    outcome, helped, cleared, headline, particulars, command, target, error, recorded_fingerprint,
    cause, workspace, summary, patch, fix_kind, fix, status
)
SELECT %(id)s, task, %(position)s, %(version)s, %(at)s, %(session)s, %(actor)s,
       CASE WHEN own THEN 'verified' ELSE 'reported' END, own, task, thread, parent, project,
       %(version)s, %(version)s, %(step)s, %(phase)s, %(failure_class)s, %(fingerprint)s, target_key,
       %(strategy)s, 'recovered', true, true, %(headline)s, %(particulars)s, %(command)s,
       target, %(error)s, %(recorded_fingerprint)s, %(cause)s, workspace, %(summary)s, %(patch)s,
       %(fix_kind)s, %(fix)s, CASE WHEN %(fix)s::text IS NOT NULL THEN status END
FROM toedac.experience_tasks,
     LATERAL (SELECT NOT EXISTS (SELECT FROM toedac.imported WHERE task = %(task)s) AS own) source
WHERE task = %(task)s;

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

-- name: tasks_with_targets
SELECT t.* FROM unnest(%s::bigint[]) AS goal, LATERAL (
    SELECT task, position, target, target_key, status, seconds, tokens, usd
    FROM toedac.experience_tasks WHERE target_key = goal AND task <> %s AND status IS NOT NULL
    ORDER BY position DESC LIMIT 50
) t ORDER BY position DESC;

-- name: failures_of_tasks
-- Of each fingerprint, the latest.
SELECT failure_class, headline, error, command, tasks FROM (
    SELECT fingerprint, count(DISTINCT task) AS tasks, min(version) AS first
    FROM toedac.experience_failures WHERE task = ANY(%(tasks)s)
    GROUP BY fingerprint ORDER BY tasks DESC, first, fingerprint LIMIT 5
) kinds, LATERAL (
    SELECT f.* FROM toedac.experience_failures f JOIN toedac.experience_tasks t USING (task)
    WHERE task = ANY(%(tasks)s) AND f.fingerprint = kinds.fingerprint
    ORDER BY t.position DESC, f.version DESC LIMIT 1
) latest
ORDER BY tasks DESC, first, kinds.fingerprint;

-- name: classes
SELECT failure_class FROM toedac.experience_failures
UNION SELECT failure_class FROM toedac.experience_records;

-- name: add_report
INSERT INTO toedac.experience_records (
    id, task, position, version, at, actor, source, trusted, origin, project, failure, episode,
    failure_class, fingerprint, target_key, strategy, fix_kind, outcome, helped, fix, headline,
    particulars, command, target, error, recorded_fingerprint, cause, cleared
) VALUES (
    %(id)s, %(task)s, %(position)s, %(version)s, %(at)s, %(actor)s, 'reported', false, %(origin)s,
    %(project)s, %(version)s, %(version)s, %(failure_class)s, %(fingerprint)s, %(target_key)s,
    %(strategy)s, %(fix_kind)s, CASE WHEN %(recovered)s THEN 'recovered' ELSE 'unchanged' END,
    %(recovered)s, %(fix)s, %(cause)s, %(particulars)s, %(command)s, %(target)s, %(error)s,
    %(recorded_fingerprint)s, %(cause)s, %(recovered)s
) ON CONFLICT DO NOTHING;

-- name: trust_report
UPDATE toedac.experience_records SET trusted = true WHERE id = %s;

-- name: retract_record
-- What was one failure by the rules of its day stays withdrawn, if today's tell several apart.
INSERT INTO toedac.experience_retractions
SELECT id, fingerprint, fix FROM toedac.experience_records WHERE id = %(id)s
UNION
SELECT e.id, e.fingerprint, e.fix FROM toedac.experience_records r
JOIN toedac.experience_records e USING (recorded_fingerprint, fix)
WHERE r.id = %(id)s AND e.fingerprint <> r.fingerprint
ON CONFLICT DO NOTHING;

-- name: retracted_fixes
SELECT fix FROM toedac.experience_retractions WHERE fingerprint = %s;

-- name: verified_fixes
SELECT wanted AS fix FROM unnest(%s::text[]) AS wanted
WHERE EXISTS (SELECT FROM toedac.experience WHERE fix = wanted AND trusted AND helped);

-- name: records_of_remedies
SELECT remedy, count(*) AS tried, count(*) FILTER (WHERE cleared) AS cleared,
       count(*) FILTER (WHERE recovered) AS recovered
FROM toedac.experience WHERE remedy IS NOT NULL AND trusted GROUP BY remedy;

-- name: known_records
SELECT id, error, fix FROM toedac.experience_records WHERE id = ANY(%s);

-- name: retracted_records
SELECT id FROM toedac.experience_listing WHERE id = ANY(%s) AND retracted;

-- name: list_records
SELECT id, source, trusted, retracted, target, error, fix, instead, strategy, recovered,
       failure_class, command, project, at, origin, cleared, cause, remedy, summary, template
FROM toedac.experience_listing
WHERE retracted = %(retracted)s
  AND (%(source)s::text IS NULL OR source = %(source)s)
  AND (%(class)s::text IS NULL OR failure_class = %(class)s)
  AND (%(project)s::text IS NULL OR project = %(project)s)
ORDER BY position DESC LIMIT %(limit)s;

-- name: records_by_prefix
SELECT id, source, trusted, retracted, target, error, fix, instead, strategy, recovered,
       failure_class, command, project, at, origin, cleared, cause, remedy, summary, template
FROM toedac.experience_listing WHERE id >= %(prefix)s AND id < %(prefix)s || '~'
ORDER BY id LIMIT 6;

-- name: add_trial_result
INSERT INTO toedac.experience_trials VALUES (
    %(task)s, %(version)s, %(fix_kind)s, %(fix)s, %(rule)s, %(given)s, %(recovered)s, %(seconds)s,
    %(position)s
) ON CONFLICT (task, version, fix_kind, md5(fix)) DO UPDATE
SET rule = excluded.rule, given = excluded.given, recovered = excluded.recovered,
    seconds = excluded.seconds, position = excluded.position;

-- name: trial_results
-- On this failure and on those of the given records; and those of rules, on any of its class.
SELECT r.fix_kind, r.fix, r.rule, r.given, r.recovered, r.seconds, r.position, f.command,
       f.cause AS headline, t.workspace, f.fingerprint = %(fingerprint)s AS same_fingerprint,
       f.fingerprint = ANY(near.fingerprints) AS near, task, version, f.at, f.failure_class,
       t.project, t.target
FROM toedac.experience_trials r
JOIN toedac.experience_failures f USING (task, version)
JOIN toedac.experience_tasks t USING (task),
LATERAL (SELECT %(fingerprint)s::text || ARRAY(
    SELECT fingerprint FROM toedac.experience_records WHERE id = ANY(%(records)s)
) AS fingerprints) near
WHERE (f.fingerprint = ANY(near.fingerprints) OR (r.rule IS NOT NULL AND f.failure_class = %(class)s))
  AND NOT EXISTS (
      SELECT FROM toedac.experience_retractions x
      WHERE x.fix = r.fix AND x.fingerprint IN (f.fingerprint, %(fingerprint)s)
  )
ORDER BY r.position DESC LIMIT 2000;

-- name: failures_to_try
-- The latest task first, and within it in order. An error is found by its text or its fingerprint.
SELECT f.task, f.version FROM toedac.experience_failures f
JOIN toedac.experience_tasks t USING (task)
WHERE (%(class)s::text IS NULL OR f.failure_class = %(class)s)
  AND (%(tasks)s::text[] IS NULL OR f.task = ANY(%(tasks)s))
  AND (%(project)s::text IS NULL OR t.project = %(project)s)
  AND (%(error)s::text IS NULL OR f.fingerprint = %(fingerprint)s OR f.error ~ %(error)s)
ORDER BY t.position DESC, f.version;
