-- name: outlines
SELECT task, root, ended, facts FROM toedac.outlines WHERE task IN (
    SELECT unnest(ARRAY[task, root]) FROM toedac.outlines WHERE task = ANY(%s)
);

-- name: keep_outline
INSERT INTO toedac.outlines VALUES (%s, %s, %s, %s::jsonb)
ON CONFLICT (task) DO UPDATE SET ended = excluded.ended, facts = excluded.facts;

-- name: sessions
SELECT t.id, t.version, facts -> 'runner' AS runner
FROM toedac.outlines o JOIN toedac.tasks t ON t.id = o.task
WHERE facts ?| '{runner,failed_undos}' AND facts ? 'runner'
  AND NOT EXISTS (SELECT FROM toedac.imported i WHERE i.task = t.id);

-- name: families
-- The roots that may need the owner, are at work or have ended since, and the tasks below them
-- that matter. It is one statement, so that they agree with each other.
WITH unmended AS (
    -- Failures that no later task of the thread, or run of the command, has made old news.
    SELECT t.id FROM toedac.tasks t JOIN toedac.outlines o ON o.task = t.id
    WHERE t.parent IS NULL AND t.status = 'failed' AND NOT facts ? 'dismissed'
      AND CASE WHEN t.attached IS NULL THEN NOT EXISTS (
          SELECT FROM toedac.tasks later
          WHERE later.thread = t.thread AND later.position > t.position AND later.parent IS NULL
            AND later.status = 'completed'
            AND NOT EXISTS (SELECT FROM toedac.imported i WHERE i.task = later.id)
      ) ELSE t.attached <> 'terminal' AND NOT EXISTS (
          SELECT FROM toedac.tasks later
          WHERE md5(later.workspace || ' ' || later.goal) = md5(t.workspace || ' ' || t.goal)
            AND later.position > t.position AND later.attached IS NOT NULL
            AND NOT EXISTS (SELECT FROM toedac.imported i WHERE i.task = later.id)
      ) END
), asking AS (
    SELECT id, position, task, root, kind, reason, question, offer, said
    FROM toedac.requests JOIN toedac.outlines USING (task) WHERE closed IS NULL
), reasons (id, unmended, request) AS (
    -- Grouped and not joined: the planner expects few of each, and would loop over them.
    SELECT id, true, NULL::jsonb FROM unmended
    UNION ALL SELECT task, false, to_jsonb(asking) FROM asking
    UNION ALL SELECT root, false, NULL FROM asking
    UNION ALL SELECT unnest(ARRAY[task, root]), false, NULL FROM toedac.outlines
    WHERE facts ?| '{runner,failed_undos}'
    UNION ALL SELECT task, false, NULL FROM toedac.outlines
    WHERE task = root AND (ended IS NULL OR ended >= %(since)s OR facts ? 'deleted_checks')
), wanted AS (
    SELECT id, bool_or(unmended) AS unmended,
           coalesce(jsonb_agg(request) FILTER (WHERE request IS NOT NULL), '[]') AS requests
    FROM reasons GROUP BY id
)
SELECT t.id, o.root, t.thread, t.project, t.workspace, t.goal, t.status, t.reason, t.phase,
       t.version, t.updated, t.attached, o.ended, o.facts, wanted.requests, wanted.unmended,
       (SELECT queue FROM toedac.queued WHERE task = t.id)
FROM wanted JOIN toedac.tasks t USING (id) JOIN toedac.outlines o ON o.task = t.id
WHERE NOT EXISTS (SELECT FROM toedac.imported i WHERE i.task = t.id)
ORDER BY t.position;

-- name: dismissed
SELECT task, facts ->> 'dismissed' AS kind FROM toedac.outlines
WHERE task = ANY(%s) AND facts ? 'dismissed';
