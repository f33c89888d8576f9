-- name: lessons
SELECT id, position, error, command, workspace, fix_kind, fix, template
FROM toedac.experience_records
WHERE id = ANY(%s) AND trusted AND fix IS NOT NULL AND remedy IS NULL ORDER BY position;

-- name: touch
UPDATE toedac.experience_templates SET position = greatest(position, %s) WHERE id = %s;

-- name: add
INSERT INTO toedac.experience_templates AS old (id, position, rule, shape, error, kind, text, doubtful)
VALUES (%(id)s, %(position)s, %(rule)s, %(shape)s, %(error)s, %(kind)s, %(text)s, %(doubtful)s)
ON CONFLICT (id) DO UPDATE
SET position = greatest(old.position, excluded.position), doubtful = old.doubtful AND excluded.doubtful;

-- name: link
UPDATE toedac.experience_records SET template = %s WHERE id = %s;

-- name: retract
UPDATE toedac.experience_templates SET retracted = true
WHERE id = (SELECT template FROM toedac.experience_records WHERE id = %s);

-- name: of_rule
SELECT rule, shape, error, kind, text, doubtful FROM toedac.experience_templates
WHERE rule = %s AND NOT retracted ORDER BY position DESC LIMIT 500;

-- name: listing
-- One whose fix never cleared an error is no template yet.
SELECT t.id, t.text AS template, t.kind = 'instead' AS instead, t.error, t.retracted, r.*
FROM toedac.experience_templates t, LATERAL (
    SELECT count(*) AS tried, count(*) FILTER (WHERE cleared) AS cleared,
           count(*) FILTER (WHERE recovered) AS recovered,
           count(DISTINCT fix) FILTER (WHERE helped) AS "values",
           (array_agg(id ORDER BY position))[1] AS record,
           (array_agg(failure_class ORDER BY position))[1] AS failure_class
    FROM toedac.experience WHERE template = t.id
    HAVING bool_or(cleared) AND bool_or(project = coalesce(%(project)s, project))
       AND bool_or(source = coalesce(%(source)s, source))
) r
WHERE t.retracted = coalesce(%(retracted)s, t.retracted) AND starts_with(t.id, %(prefix)s)
  AND r.failure_class = coalesce(%(class)s, r.failure_class)
ORDER BY t.position DESC, t.id LIMIT %(limit)s;
