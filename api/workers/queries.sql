-- name: has_jobs_table
SELECT FROM pg_tables WHERE schemaname = 'toedac' AND tablename = 'procrastinate_jobs';

-- name: lock_schema
SELECT pg_advisory_xact_lock(hashtext('toedac.migrate')), set_config('search_path', 'toedac', true);

-- name: bind_functions
-- They name their tables without a schema, and a pooler would not keep a session's search path.
DO $$
DECLARE
    found regprocedure;
BEGIN
    FOR found IN SELECT oid FROM pg_proc
        WHERE pronamespace = 'toedac'::regnamespace AND starts_with(proname, 'procrastinate_')
    LOOP
        EXECUTE format('ALTER FUNCTION %s SET search_path = toedac', found);
    END LOOP;
END $$;

-- name: sign_on
INSERT INTO toedac.workers VALUES (%s, %s, now() + make_interval(secs => %s))
ON CONFLICT (name) DO UPDATE SET expires = excluded.expires;

-- name: sign_off
DELETE FROM toedac.workers WHERE name = %s;

-- name: serving
SELECT name FROM toedac.workers WHERE %s = ANY(queues) AND expires > now() ORDER BY name;

-- name: tidy
WITH gone AS (
    DELETE FROM toedac.workers WHERE expires < now()
), ended AS (
    DELETE FROM toedac.swept s WHERE NOT EXISTS (SELECT FROM toedac.queued WHERE task = s.task)
)
DELETE FROM toedac.procrastinate_jobs job
WHERE CASE status
    WHEN 'doing' THEN NOT EXISTS (
        SELECT FROM toedac.procrastinate_workers
        WHERE id = job.worker_id AND last_heartbeat > now() - interval '10 minutes'
    )
    -- A task that was passed on to a worker that has left, or a timer that was overtaken.
    ELSE starts_with(queue_name, '@') AND NOT EXISTS (
        SELECT FROM toedac.workers WHERE name = queue_name AND expires > now()
    ) OR NOT EXISTS (
        SELECT FROM toedac.queued
        WHERE task = args ->> 'task' AND position <= (args ->> 'position')::bigint
    )
END;

-- name: runners_here
SELECT swept.runner FROM toedac.swept
JOIN toedac.leases lease ON lease.runner = swept.runner ->> 'mark'
WHERE swept.runner ->> 'host' = %s;

-- name: claim
-- Tasks that have neither a runner nor a job, and may need one. Each goes to one sweep.
WITH woken AS MATERIALIZED (
    SELECT args ->> 'task' AS task, (args ->> 'position')::bigint AS position
    FROM toedac.procrastinate_jobs job
    -- A job that is being done stands for its task only until the session could have begun.
    WHERE status = 'todo' OR EXISTS (
        SELECT FROM toedac.procrastinate_events
        WHERE job_id = job.id AND type = 'started' AND at > now() - make_interval(secs => %(lease)s)
    )
)
INSERT INTO toedac.swept AS old
SELECT q.task, q.position, now() + make_interval(secs => %(lease)s)
FROM toedac.queued q LEFT JOIN toedac.swept s USING (task)
WHERE q.queue = ANY(%(queues)s)
  AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = q.task)
  AND NOT EXISTS (SELECT FROM woken WHERE task = q.task AND position = q.position)
  AND (s.position IS DISTINCT FROM q.position OR s.again <= now() AND NOT EXISTS (
      -- No runner could renew its lease while the server was down.
      SELECT FROM toedac.leases WHERE runner = s.runner ->> 'mark' AND greatest(
          expires, pg_postmaster_start_time() + make_interval(secs => %(lease)s)
      ) > now()
  ))
ORDER BY q.position LIMIT %(limit)s
ON CONFLICT (task) DO UPDATE SET position = excluded.position, again = excluded.again, runner = NULL
WHERE old.position < excluded.position OR old.again <= now()
RETURNING task, position;

-- name: found_resting
UPDATE toedac.swept SET again = 'infinity' WHERE task = %s AND position = %s;

-- name: found_running
UPDATE toedac.swept SET again = now(), runner = %s::jsonb WHERE task = %s AND position = %s;

-- name: unrested
SELECT FROM toedac.queued q
WHERE queue = ANY(%s)
  AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = q.task)
  AND NOT EXISTS (
      SELECT FROM toedac.swept WHERE task = q.task AND position = q.position AND again = 'infinity'
  )
LIMIT 1;
