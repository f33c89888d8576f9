-- name: cases_of
SELECT r.case_id, r.target, r.error
FROM unnest(%s::text[]) WITH ORDINALITY AS batch (id, place), LATERAL (
    SELECT * FROM toedac.experience_records WHERE id = batch.id LIMIT 1
) r
WHERE (SELECT id FROM toedac.experience_documents WHERE id = r.case_id) IS NULL
ORDER BY batch.place;

-- name: stored_documents
SELECT id FROM toedac.experience_documents WHERE id = ANY(%s::bigint[]);

-- name: add_documents
COPY toedac.experience_documents (id, target_key, error_key, latin, lines, words) FROM STDIN

-- name: add_texts
INSERT INTO toedac.experience_texts (position, key, kind, text)
SELECT %s, * FROM unnest(%s::bigint[], %s::text[], %s::text[]) ON CONFLICT DO NOTHING;

-- name: add_terms
INSERT INTO toedac.experience_terms AS old
SELECT term, documents, string_to_array(latest, ',')::bigint[]
FROM unnest(
    string_to_array(%(terms)s, ',')::integer[], string_to_array(%(counts)s, ',')::integer[],
    string_to_array(%(latest)s, ';')
) AS new (term, documents, latest)
ORDER BY term
ON CONFLICT (term) DO UPDATE
SET documents = old.documents + excluded.documents, latest = (excluded.latest || old.latest)[:%(most)s];

-- name: vectors
SELECT array_agg(key) AS keys, array_agg(vector_send(embedding)) AS embeddings,
       (SELECT max(position) FROM toedac.experience_texts) > coalesce(
           (SELECT notification_id FROM toedac.tracking WHERE application_name = %(name)s), 0
       ) AS behind
FROM toedac.experience_vectors WHERE model = %(model)s AND key IN (%(first)s::bigint, %(last)s::bigint);

-- name: texts
SELECT key, kind, text FROM toedac.experience_texts WHERE key = ANY(%s::bigint[]) ORDER BY position, key;

-- name: last_text
SELECT coalesce(max(position), 0) AS position FROM toedac.experience_texts;

-- name: unembedded
SELECT key, position, kind, text FROM toedac.experience_texts t
WHERE position > %(after)s
  AND (SELECT key FROM toedac.experience_vectors WHERE (model, key) = (%(model)s, t.key)) IS NULL
-- Texts of one length are embedded fastest together.
ORDER BY position, length(text), key LIMIT %(limit)s;

-- name: backlog
SELECT count(*) AS texts FROM (
    SELECT FROM toedac.experience_texts t
    WHERE position > %(after)s
      AND (SELECT key FROM toedac.experience_vectors WHERE (model, key) = (%(model)s, t.key)) IS NULL
    LIMIT %(limit)s
) behind;

-- name: add_vectors
INSERT INTO toedac.experience_vectors
SELECT %s, key, kind, embedding::vector
FROM unnest(%s::bigint[], %s::text[], %s::text[]) AS new (key, kind, embedding)
ORDER BY key ON CONFLICT DO NOTHING;

-- name: index_vectors
SELECT toedac.index_vectors(%s);

-- name: by_terms
WITH known AS (
    SELECT t.* FROM unnest(%(terms)s::integer[]) AS wanted, LATERAL (
        SELECT * FROM toedac.experience_terms WHERE term = wanted LIMIT 1
    ) t
), rarest AS (
    SELECT latest, ln(1 + (SELECT documents FROM known WHERE term = %(every)s)::float8 / documents) AS weight
    FROM known
    ORDER BY documents::bigint * CASE WHEN term = ANY(%(lines)s::integer[]) THEN 1 ELSE 4 END, term
    LIMIT 48
)
SELECT array_agg(term) AS terms, array_agg(documents) AS counts, ARRAY(
    SELECT id FROM (SELECT unnest(latest) AS id, weight FROM rarest) postings
    GROUP BY id ORDER BY sum(weight) DESC, id LIMIT {depth}
) AS documents
FROM known;

-- name: nearest
-- A part of `compare`. An index scan gives no more rows than hnsw.ef_search. The subquery sets that
-- before the scan begins, and for this statement alone, so a pooler cannot lose it or pass it on.
UNION
SELECT d.id FROM (
    SELECT key FROM toedac.experience_vectors WHERE model = '{model}' AND kind = '{kind}'
      AND (SELECT set_config('hnsw.ef_search', greatest({depth}, 40)::text, true)) IS NOT NULL
    ORDER BY embedding::vector({dimensions}) <#> %({kind})s::vector LIMIT {depth}
) near, LATERAL (
    SELECT near.key AS id WHERE '{kind}' = 'target'
    UNION ALL
    (SELECT id FROM toedac.experience_documents WHERE error_key = near.key ORDER BY number DESC LIMIT 2)
) d

-- name: compare
-- Vectors have unit length, and <#> is the negative inner product.
SELECT d.id, error_key, target_key, latin,
       -(lines <#> %(weighted_lines)s::sparsevec) AS lines_weight,
       -(lines <#> %(lines)s::sparsevec) AS lines_shared, -(lines <#> lines) AS lines,
       -(words <#> %(weighted_words)s::sparsevec) AS words_weight,
       -(words <#> %(words)s::sparsevec) AS words_shared, -(words <#> words) AS words,
       (SELECT least(greatest(-(embedding <#> %(error)s::vector), 0), 1) FROM toedac.experience_vectors
        WHERE (model, key) = (%(model)s, error_key) AND %(error)s::vector IS NOT NULL) AS error,
       (SELECT least(greatest(-(embedding <#> %(target)s::vector), 0), 1) FROM toedac.experience_vectors
        WHERE (model, key) = (%(model)s, target_key) AND %(target)s::vector IS NOT NULL) AS target
FROM (
    SELECT unnest(%(ids)s::bigint[]) AS id
    UNION
    SELECT toedac.case_id(%(target_text)s, %(error_text)s)
    UNION
    SELECT case_id FROM unnest(ARRAY[true, false]) AS half, LATERAL (
        SELECT case_id FROM toedac.experience_records
        WHERE fingerprint = %(fingerprint)s AND trusted = half ORDER BY position DESC LIMIT 8
    ) r
    {nearest}
) wanted, LATERAL (SELECT * FROM toedac.experience_documents WHERE id = wanted.id LIMIT 1) d;

-- name: latest
SELECT DISTINCT key FROM unnest(%(trusted)s::boolean[]) AS half, LATERAL (
    SELECT {key} AS key FROM toedac.experience WHERE trusted = half
    ORDER BY position DESC LIMIT %(most)s
) r WHERE key IS NOT NULL;

-- name: latest_of_class
SELECT DISTINCT key FROM unnest(%(trusted)s::boolean[]) AS half, LATERAL (
    SELECT {key} AS key FROM toedac.experience WHERE failure_class = %(class)s AND trusted = half
    ORDER BY position DESC LIMIT %(most)s
) r WHERE key IS NOT NULL;

-- name: goals_of_tasks
SELECT target_key AS key FROM toedac.experience_tasks ORDER BY position DESC LIMIT %s;

-- name: records
-- The keys come nearest first, so it is the farthest that the limit cuts off.
SELECT {key} AS key, {columns}
FROM unnest(ARRAY[true, false]) AS half, LATERAL (
    (SELECT r.* FROM unnest(%(keys)s::bigint[]) AS near, LATERAL (
        SELECT * FROM toedac.experience
        WHERE {key} = near AND trusted = half AND failure_class = coalesce(%(class)s, failure_class)
        ORDER BY position DESC LIMIT {most}
    ) r LIMIT {most})
    UNION ALL
    (SELECT * FROM toedac.experience
     WHERE fingerprint = %(fingerprint)s AND trusted = half
       AND failure_class = coalesce(%(class)s, failure_class)
     ORDER BY position DESC LIMIT {most})
) e
-- A fix that was retracted for this failure must not return by way of a similar one.
WHERE NOT EXISTS (
    SELECT FROM toedac.experience_retractions r WHERE (r.fingerprint, r.fix) = (%(fingerprint)s, e.fix)
);

-- name: records_of_class
SELECT case_id AS key, {columns}
FROM unnest(%(trusted)s::boolean[]) AS half, LATERAL (
    SELECT * FROM toedac.experience WHERE failure_class = %(class)s AND trusted = half
    ORDER BY position DESC LIMIT %(most)s
) e ORDER BY position DESC;

-- name: records_of_rules
SELECT rule AS key, {columns}
FROM unnest(%s::text[]) AS rule, LATERAL (
    SELECT * FROM toedac.experience WHERE {key} = rule AND trusted ORDER BY position DESC LIMIT {most}
) e ORDER BY position DESC;
