-- name: clear
DELETE FROM toedac.tasks; DELETE FROM toedac.timeline; DELETE FROM toedac.requests;
DELETE FROM toedac.queued; DELETE FROM toedac.outlines;

-- name: add_task
INSERT INTO toedac.tasks (
    id, position, thread, parent, project, workspace, goal, status, phase, version, created,
    updated, attached, folded, label
) VALUES (
    %(id)s, %(position)s, %(thread)s, %(parent)s, %(project)s, %(workspace)s, %(goal)s,
    'pending', 'target', 1, %(at)s, %(at)s, %(attached)s, %(folded)s, %(label)s
);

-- name: standings
SELECT id, status, reason FROM toedac.tasks WHERE id = ANY(%s);

-- name: update_task
UPDATE toedac.tasks SET status = %s, reason = %s, phase = %s, version = %s, updated = %s
WHERE id = %s;

-- name: move_task
UPDATE toedac.tasks SET workspace = %s WHERE id = %s;

-- name: take_task
UPDATE toedac.tasks SET conversation = %s, private = %s WHERE id = %s;

-- name: tasks
SELECT id, thread, parent, project, workspace, goal, status, reason, phase, version, created,
    updated, label,
    EXISTS (
        SELECT FROM toedac.outlines WHERE task = tasks.id AND facts ? 'failed_undos'
    ) AS undo_failed
FROM toedac.tasks
WHERE (%(status)s::text IS NULL OR status = %(status)s)
  AND (%(project)s::text IS NULL OR project = %(project)s)
  AND (%(after)s::text IS NULL OR position < (SELECT position FROM toedac.tasks WHERE id = %(after)s))
ORDER BY position DESC LIMIT %(limit)s;

-- name: threads
SELECT thread AS id, (array_agg(goal ORDER BY position))[1] AS title,
       (array_agg(project ORDER BY position))[1] AS project,
       (array_agg(status ORDER BY position DESC))[1] AS status,
       array_agg(id ORDER BY position) AS tasks, max(updated) AS updated,
       (array_agg(id ORDER BY position DESC)
            FILTER (WHERE status NOT IN ('completed', 'failed', 'cancelled')))[1] AS unfinished
FROM toedac.tasks WHERE parent IS NULL AND (%(thread)s::text IS NULL OR thread = %(thread)s)
GROUP BY thread
-- Each command of `exec` has a thread, which is listed only once it has been continued.
HAVING (%(thread)s::text IS NOT NULL OR bool_or(attached IS NULL)) AND (
    %(after)s::text IS NULL
    OR max(position) < (SELECT position FROM toedac.tasks WHERE id = %(after)s)
)
ORDER BY max(position) DESC LIMIT %(limit)s;

-- name: of_unfinished_families
WITH RECURSIVE family (id) AS (
    SELECT id FROM toedac.tasks
    WHERE parent IS NULL AND status NOT IN ('completed', 'failed', 'cancelled')
    UNION ALL
    SELECT t.id FROM toedac.tasks t JOIN family f ON t.parent = f.id
)
SELECT id FROM family;

-- name: unfinished_in
SELECT id FROM toedac.tasks
WHERE (conversation = %(conversation)s
       OR (workspace = ANY(%(workspaces)s) AND (%(conversation)s::text IS NULL OR NOT private)))
  AND parent IS NULL AND status NOT IN ('completed', 'failed', 'cancelled')
  AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = id)
ORDER BY position DESC LIMIT 100;

-- name: of_conversation
SELECT id FROM toedac.tasks
WHERE conversation = %s AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = id)
ORDER BY updated DESC LIMIT 20;

-- name: latest_in
SELECT id FROM toedac.tasks
WHERE workspace = ANY(%s) AND parent IS NULL
  AND NOT (%s AND status IN ('completed', 'failed', 'cancelled'))
  AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = id)
ORDER BY updated DESC LIMIT 100;

-- name: runs_of
SELECT id, status, created, updated FROM toedac.tasks
WHERE md5(workspace || ' ' || goal) = md5(%s || ' ' || %s) AND attached IS NOT NULL AND id <> %s
  AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = id)
ORDER BY position DESC LIMIT 20;

-- name: passed_between
SELECT other.id, other.workspace, other.goal, other.created
FROM toedac.tasks own JOIN toedac.tasks other USING (project)
WHERE other.created > %s AND own.id = %s AND other.position < own.position
  AND other.attached IS NOT NULL AND other.status = 'completed'
  AND NOT EXISTS (SELECT FROM toedac.imported WHERE task = other.id)
ORDER BY other.position LIMIT %s;

-- name: add_lines
COPY toedac.timeline FROM STDIN;

-- name: child_failed
-- A wait for a child tells of a failure if, below it, a try at recovering has begun and not ended.
UPDATE toedac.timeline wait SET failed = EXISTS (
    WITH RECURSIVE family (id) AS (
        (SELECT child FROM toedac.timeline
         WHERE task = wait.task AND step = wait.step AND version < wait.version AND child IS NOT NULL
         ORDER BY version DESC LIMIT 1)
        UNION ALL SELECT t.id FROM toedac.tasks t JOIN family ON t.parent = family.id
    )
    SELECT FROM toedac.timeline line JOIN family ON line.task = family.id
    WHERE line.position < wait.position AND line.type IN ('decide.chose', 'handling.finished')
    GROUP BY line.task, line.step
    HAVING (array_agg(line.type ORDER BY line.version DESC))[1] = 'decide.chose'
)
WHERE task = %(task)s AND version = %(version)s;

-- name: page
WITH RECURSIVE family (id, path) AS (
    SELECT %(task)s::text COLLATE "C", ARRAY[]::text[]
    UNION ALL
    SELECT t.id, family.path || coalesce((
        SELECT subject FROM toedac.timeline WHERE child = t.id AND task = t.parent LIMIT 1
    ), t.id COLLATE "default")
    FROM toedac.tasks t JOIN family ON t.parent = family.id WHERE %(descendants)s
)
SELECT line.*, cardinality(path) AS depth, path FROM family, LATERAL (
    SELECT task, version, position, at, type, phase, session, subject, summary, step, failed
    FROM toedac.timeline
    WHERE task = family.id AND position > %(after)s::bigint AND position < %(before)s::bigint
      AND (%(since)s::timestamptz IS NULL OR at >= %(since)s)
      AND (%(until)s::timestamptz IS NULL OR at <= %(until)s)
      AND (%(phases)s::text[] IS NULL OR phase = ANY(%(phases)s))
      AND (%(types)s::text[] IS NULL OR type = ANY(%(types)s))
      AND (failed OR NOT %(failures)s)
      AND folded LIKE ALL (%(text)s::text[])
      AND (%(action)s::text IS NULL OR starts_with(
          array_to_string(path || substr(step, strpos(step, ':') + 1), '/') || '/', %(action)s || '/'
      ))
    ORDER BY position ASC LIMIT %(limit)s
) line
ORDER BY position ASC LIMIT %(limit)s;

-- name: live_output
WITH RECURSIVE family (id) AS (
    SELECT %(task)s::text COLLATE "C"
    UNION ALL
    SELECT t.id FROM toedac.tasks t JOIN family ON t.parent = family.id WHERE %(descendants)s
)
SELECT task, action, turn, total, lines
FROM toedac.live_output JOIN family ON task = id JOIN toedac.leases USING (runner)
WHERE expires > now() ORDER BY action, turn;

-- name: position
SELECT position FROM toedac.timeline WHERE task = %s AND version <= %s::bigint
ORDER BY version DESC LIMIT 1;

-- name: session_span
SELECT min(position) FILTER (WHERE session = %(session)s::numeric) AS first,
       min(position) FILTER (WHERE session > %(session)s::numeric) AS next
FROM toedac.timeline WHERE task = %(task)s;

-- name: standing
SELECT status, (SELECT notification_id FROM toedac.tracking WHERE application_name = 'views') AS end
FROM toedac.tasks WHERE id = %s;

-- name: stored_at
SELECT notification_id AS position, originator_id, originator_version, topic, state
FROM toedac.events WHERE notification_id = ANY(%s::bigint[]);

-- name: next_of_type
SELECT originator_version AS version FROM toedac.events
WHERE originator_id = %s AND originator_version > %s AND topic = %s ORDER BY 1 LIMIT 1;

-- name: listen
LISTEN toedac_events;

-- name: open_request
INSERT INTO toedac.requests VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, NULL, %s);

-- name: close_request
UPDATE toedac.requests SET closed = %s WHERE id = %s;

-- name: inbox
SELECT r.id, r.task, t.goal, r.kind, r.reason, r.step, r.question, r.offer,
       r.spent_limit AS limit, r.evidence, r.opened
FROM toedac.requests r JOIN toedac.tasks t ON t.id = r.task
WHERE r.closed IS NULL AND NOT EXISTS (SELECT FROM toedac.imported i WHERE i.task = r.task)
AND (
    %(after)s::text IS NULL OR r.position > (SELECT position FROM toedac.requests WHERE id = %(after)s)
)
ORDER BY r.position LIMIT %(limit)s;

-- name: requests_by_prefix
SELECT id, task FROM toedac.requests
WHERE id >= %(prefix)s AND id < %(prefix)s || '~' ORDER BY id LIMIT 6;

-- name: enqueue
INSERT INTO toedac.queued VALUES (%(task)s, %(queue)s, %(position)s)
ON CONFLICT (task) DO UPDATE SET queue = excluded.queue;

-- name: stir
WITH RECURSIVE line (id, position) AS (
    SELECT id COLLATE "C", position FROM unnest(%s::text[], %s::bigint[]) AS news (id, position)
    UNION ALL SELECT t.parent, line.position FROM toedac.tasks t JOIN line USING (id)
    WHERE t.parent IS NOT NULL
)
UPDATE toedac.queued SET position = news.position
FROM (SELECT id, max(position) AS position FROM line GROUP BY id) news
WHERE task = news.id AND news.position > queued.position;

-- name: dequeue
DELETE FROM toedac.queued WHERE task = ANY(%s);

-- name: completed_like
SELECT other.id FROM toedac.tasks own JOIN toedac.tasks other USING (goal)
WHERE own.id = %(task)s AND other.id <> own.id AND other.status = 'completed'
  AND (other.workspace = ANY(%(folders)s) OR strpos(other.workspace, %(part)s) > 0)
  AND other.parent IS DISTINCT FROM own.id AND own.parent IS DISTINCT FROM other.id
ORDER BY EXISTS (SELECT FROM toedac.imported WHERE task = other.id)
           = EXISTS (SELECT FROM toedac.imported WHERE task = own.id) DESC,
         other.created <= own.created DESC, other.created DESC;

-- name: runs_between
SELECT run.id FROM toedac.tasks one JOIN toedac.tasks run USING (goal, workspace), toedac.tasks two
WHERE one.id = %s AND two.id = %s
  AND run.created > least(one.created, two.created)
  AND run.created < greatest(one.created, two.created)
ORDER BY run.created DESC LIMIT %s;
