CREATE TABLE evaluations (
    evaluation_id VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL, -- UTC
    trigger VARCHAR NOT NULL,
    git_commit VARCHAR,
    model VARCHAR,
    fingerprint VARCHAR NOT NULL,
    baseline_id VARCHAR,
    verdict VARCHAR NOT NULL,
    accepted BOOLEAN NOT NULL,
    pass_rate DOUBLE,
    cost_usd DOUBLE,
    experiment BOOLEAN NOT NULL,
    cases INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    regressed INTEGER NOT NULL,
    fixed INTEGER NOT NULL,
    changed VARCHAR[] NOT NULL,
    agent_calls INTEGER NOT NULL,
    median_latency_s DOUBLE,
    scorings INTEGER NOT NULL
);

CREATE TABLE cases (
    evaluation_id VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    question VARCHAR NOT NULL,
    database VARCHAR NOT NULL,
    gold_sql VARCHAR, -- Alternatives are joined by a semicolon and a line break.
    tags VARCHAR[] NOT NULL,
    passed BOOLEAN -- Of sample 0; NULL when it could not be scored.
);

CREATE TABLE outputs (
    evaluation_id VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    sample INTEGER NOT NULL,
    purpose VARCHAR NOT NULL,
    answer VARCHAR,
    sql VARCHAR,
    messages JSON,
    latency_s DOUBLE,
    input_tokens BIGINT,
    output_tokens BIGINT,
    error VARCHAR,
    cost_usd DOUBLE,
    reported_model VARCHAR
);

CREATE TABLE scores (
    evaluation_id VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    sample INTEGER NOT NULL,
    purpose VARCHAR NOT NULL,
    evaluator VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    value DOUBLE,
    reason VARCHAR,
    gates BOOLEAN NOT NULL
);

CREATE TABLE case_changes (
    evaluation_id VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    evaluator VARCHAR,
    change VARCHAR NOT NULL
);

CREATE VIEW trend AS
SELECT evaluation_id, version, started_at, trigger, model, verdict, accepted, passed, cases,
    pass_rate, regressed, fixed, changed, cost_usd, median_latency_s, experiment
FROM evaluations
WHERE trigger NOT IN ('baseline', 'bisect')
ORDER BY started_at;

CREATE VIEW case_history AS
SELECT version, case_id, evaluation_id, started_at, fingerprint, git_commit, question, gold_sql,
    tags, cases.passed, change
FROM cases
JOIN evaluations USING (evaluation_id)
LEFT JOIN (SELECT DISTINCT evaluation_id, case_id, change FROM case_changes)
    USING (evaluation_id, case_id)
WHERE NOT experiment;

-- Cases that the gate called flaky, or that flipped twice while neither they nor the version
-- changed. One flip is a regression or a fix.
CREATE VIEW flaky_cases AS
WITH unsteady AS ( -- Spares the window below the cases that never moved, which are most.
    SELECT case_id FROM cases GROUP BY case_id HAVING bool_or(passed) AND NOT bool_and(passed)
    UNION
    SELECT case_id FROM case_changes WHERE change = 'flaky'
), steps AS (
    SELECT *, passed <> lag(passed) OVER (
        PARTITION BY version, case_id, fingerprint, question, gold_sql ORDER BY started_at
    ) AS flipped
    FROM case_history
    WHERE passed IS NOT NULL AND case_id IN (FROM unsteady)
)
SELECT version, case_id, count(*) AS runs, count(*) FILTER (passed) AS passes,
    avg(passed::INTEGER) AS pass_rate, count(*) FILTER (flipped) AS flips,
    max(started_at) AS last_seen
FROM steps
GROUP BY version, case_id
HAVING flips > 1 OR bool_or(change = 'flaky')
ORDER BY flips DESC, version, case_id;

-- For each case that fails now: the first evaluation of its present run of failures.
CREATE VIEW first_failures AS
WITH last_passes AS (
    SELECT version, case_id, max(started_at) FILTER (passed) AS last_passed_at
    FROM case_history
    GROUP BY ALL
)
SELECT version, case_id, min(started_at) AS first_failed_at, last_passed_at,
    arg_min(evaluation_id, started_at) AS evaluation_id,
    arg_min_null(git_commit, started_at) AS git_commit, count(*) AS failures
FROM case_history JOIN last_passes USING (version, case_id)
WHERE NOT passed AND (last_passed_at IS NULL OR started_at > last_passed_at)
GROUP BY version, case_id, last_passed_at
ORDER BY first_failed_at DESC, version, case_id;
