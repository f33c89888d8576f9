-- name: threads
SELECT thread AS id, (array_agg(project ORDER BY position))[1] AS project,
       count(*) OVER () AS total
FROM toedac.tasks WHERE attached IS NULL OR %(commands)s GROUP BY thread
HAVING bool_or(
    %(status)s IN ('', status) AND %(project)s IN ('', project)
    AND (folded LIKE ALL (%(words)s::text[])
         OR starts_with(id, %(text)s) OR starts_with(thread, %(text)s))
)
ORDER BY max(position) DESC LIMIT %(limit)s OFFSET %(offset)s;

-- name: tasks
SELECT id, thread, parent, goal, status, reason, phase, version, updated,
    EXISTS (
        SELECT FROM toedac.outlines WHERE task = tasks.id AND facts ? 'failed_undos'
    ) AS undo_failed,
    %(status)s IN ('', status) AND %(project)s IN ('', project)
    AND (folded LIKE ALL (%(words)s::text[])
         OR starts_with(id, %(text)s) OR starts_with(thread, %(text)s)) AS matches
FROM toedac.tasks WHERE thread = ANY(%(threads)s) ORDER BY position DESC;

-- name: projects
SELECT DISTINCT project FROM toedac.tasks ORDER BY project;

-- name: lineage
WITH RECURSIVE line AS (
    SELECT * FROM toedac.tasks WHERE id = %(task)s
    UNION ALL SELECT t.* FROM toedac.tasks t JOIN line ON t.id = line.parent
)
SELECT id, goal, status, reason, version, created FROM line ORDER BY position;

-- name: marks
SELECT version, type, step FROM toedac.timeline
WHERE task = %(task)s AND (failed OR type = 'request.opened' OR type = ANY(%(decisions)s))
ORDER BY version;

-- name: makings
SELECT version, step FROM toedac.timeline
WHERE task = %(task)s AND version <= %(version)s AND step = ANY(%(steps)s)
  AND type IN ('check.action', 'child.returned')
ORDER BY version DESC LIMIT %(limit)s;

-- name: last_snapshot
SELECT coalesce(max(originator_version), 1) AS version FROM toedac.snapshots
WHERE originator_id = %s AND originator_version <= %s;

-- name: open_requests
WITH RECURSIVE family (id) AS (
    SELECT %(task)s::text COLLATE "C"
    UNION ALL SELECT t.id FROM toedac.tasks t JOIN family ON t.parent = family.id
)
SELECT r.id FROM toedac.requests r JOIN family ON r.task = family.id
WHERE closed IS NULL ORDER BY position;

-- name: waiting
SELECT count(*) FROM toedac.requests WHERE closed IS NULL;

-- name: position
SELECT coalesce(max(notification_id), 0) AS position FROM toedac.events;
