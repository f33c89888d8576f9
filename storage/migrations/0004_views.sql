-- The views named v_* are public (docs/sql.md): add columns at their end, and never take one away.

CREATE VIEW toedac.v_events AS
SELECT e.notification_id AS position, e.originator_id AS stream, e.originator_version AS version,
       e.topic AS type, (stored.record ->> 'at')::timestamptz AS at,
       stored.record ->> 'phase' AS phase, (stored.record ->> 'session')::integer AS session,
       stored.record #>> '{actor,name}' AS actor, stored.record #>> '{actor,role}' AS role,
       stored.record ->> 'command' AS command,
       (stored.record ->> 'schema_version')::integer AS schema_version,
       coalesce(stored.record -> 'data', (
           SELECT convert_from(content, 'UTF8')::jsonb FROM toedac.blobs
           WHERE hash = stored.record ->> 'data_blob'
       )) AS data,
       line.step, line.summary
FROM toedac.events e
-- OFFSET keeps the planner from parsing the record again for each column.
CROSS JOIN LATERAL (SELECT convert_from(e.state, 'UTF8')::jsonb AS record OFFSET 0) stored
LEFT JOIN toedac.timeline line ON (line.task, line.version) = (e.originator_id, e.originator_version);

CREATE VIEW toedac.v_tasks AS
SELECT id, thread, parent, project, workspace, goal, status, reason, phase, version, created, updated
FROM toedac.tasks;

CREATE VIEW toedac.v_handlings AS
SELECT id, task, version, at, project, target AS goal, step, phase, failure_class, fingerprint,
       headline, error, command, failure AS failure_version, episode, place, policy, probability,
       strategy, fix, fix_kind, outcome, recovered, target_met, seconds
FROM toedac.experience WHERE source = 'verified';

CREATE VIEW toedac.v_freshness AS
SELECT serves.name, (
    SELECT count(*) FROM toedac.events WHERE notification_id > coalesce(t.notification_id, 0)
) AS events_behind
FROM (VALUES ('v_tasks', 'views'), ('v_handlings', 'experience')) AS serves (name, follower)
LEFT JOIN toedac.tracking t ON t.application_name = serves.follower;
