-- A hash of the unit's text, so that a stale analysis can say which units have changed.
ALTER TABLE analysis_units ADD COLUMN code bigint NOT NULL DEFAULT 0;

-- What a model found where static analysis left a gap. Like analyses, these are the user's.
CREATE TABLE relationships (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project       integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    site          bigint NOT NULL,
    pass          text NOT NULL,
    found         jsonb NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    superseded_at timestamptz
);
CREATE INDEX relationships_current ON relationships (project) WHERE superseded_at IS NULL;

-- A hash of each site, pass and type for which a model found nothing, so that it is not paid for twice.
CREATE TABLE fruitless_questions (
    project integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    key     bigint NOT NULL,
    PRIMARY KEY (project, key)
);

-- The sites of each relationship dossier that an agent was handed.
CREATE TABLE handed_batches (
    project    integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    id         text NOT NULL,
    batch      jsonb NOT NULL,
    handed_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);

CREATE TABLE jobs (
    id             integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project        integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- Its kind, models, endpoints and budgets. Never a key.
    plan           jsonb NOT NULL,
    state          text NOT NULL DEFAULT 'running',
    reason         text NOT NULL DEFAULT '',
    token_cap      bigint,
    -- What the provider reported, and the most that each unanswered request may have cost.
    charged_tokens bigint NOT NULL DEFAULT 0,
    input_tokens   bigint NOT NULL DEFAULT 0,
    output_tokens  bigint NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT now(),
    ended_at       timestamptz
);

-- The queue, in the schema callweave_queue, hands these out. What became of them is kept here.
CREATE TABLE tasks (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job      integer NOT NULL REFERENCES jobs ON DELETE CASCADE,
    -- A stage is queued when the one before it has ended.
    stage    integer NOT NULL,
    role     text NOT NULL,
    key      text NOT NULL,
    title    text NOT NULL,
    question jsonb NOT NULL,
    is_chain boolean NOT NULL,
    state    text NOT NULL DEFAULT 'waiting',
    queue_id bigint,
    -- Whoever holds this may write the task's result. It is new for each claim.
    lease    text,
    -- For how many milliseconds the lease outlasts a heartbeat. Its holder says, since settings can differ.
    patience bigint,
    lease_ends timestamptz,
    reclaims integer NOT NULL DEFAULT 0,
    -- Whether a request is under way.
    is_asking boolean NOT NULL DEFAULT false,
    remark   text NOT NULL DEFAULT ''
);
CREATE INDEX tasks_by_job ON tasks (job, state);
CREATE INDEX tasks_by_lease ON tasks (lease) WHERE lease IS NOT NULL;
