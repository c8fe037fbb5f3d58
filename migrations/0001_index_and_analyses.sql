CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE projects (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Unlike the id, it never recurs in another database, so caches are stamped with it.
    token         text NOT NULL DEFAULT gen_random_uuid()::text,
    name          text NOT NULL,
    root          text NOT NULL UNIQUE,
    -- 0 until the first index is published.
    generation    bigint NOT NULL DEFAULT 0,
    index_version text NOT NULL DEFAULT '',
    indexed_at    timestamptz
);

-- Texts and facts are shared by all projects, and compressed with LZ4 before they get here.
CREATE TABLE texts (
    content bytea PRIMARY KEY,
    packed  bytea STORAGE EXTERNAL NOT NULL
);

CREATE TABLE facts (
    content   bytea NOT NULL,
    dialect   text NOT NULL,
    extractor text NOT NULL,
    packed    bytea STORAGE EXTERNAL NOT NULL,
    PRIMARY KEY (content, dialect)
);

-- The index. It is derived, and has no foreign keys: they make loading five times slower.
CREATE TABLE files (
    project          integer NOT NULL,
    id               bigint NOT NULL,
    path             text NOT NULL,
    language         text NOT NULL,
    label            text NOT NULL,
    stamp            bigint,
    bytes            bigint NOT NULL,
    -- Null for a skipped file.
    content          bytea,
    problem          text,
    rows_hash        bigint NOT NULL,
    units            integer NOT NULL,
    resolved_sites   integer NOT NULL,
    external_sites   integer NOT NULL,
    unresolved_sites integer NOT NULL,
    PRIMARY KEY (project, id)
);

-- In the indexes below a hash comes first, so that most comparisons end at the first column.
CREATE TABLE units (
    project             integer NOT NULL,
    ordinal             integer NOT NULL,
    file                bigint NOT NULL,
    id                  bigint NOT NULL,
    parent              bigint,
    -- A hash of the name in lower case.
    name_key            bigint NOT NULL,
    fingerprint         bigint NOT NULL,
    line                integer NOT NULL,
    start_line          integer NOT NULL,
    end_line            integer NOT NULL,
    documentation_start integer,
    documentation_end   integer,
    is_abstract         boolean NOT NULL,
    is_implicit         boolean NOT NULL,
    is_test             boolean NOT NULL,
    kind                text NOT NULL,
    name                text NOT NULL,
    qualified_name      text NOT NULL,
    namespace           text NOT NULL,
    signature           text NOT NULL
);
CREATE INDEX units_by_id ON units (id, project);
CREATE INDEX units_by_file ON units (file, project);
CREATE INDEX units_by_name ON units (name_key, project);

CREATE TABLE edges (
    project     integer NOT NULL,
    ordinal     integer NOT NULL,
    source      bigint NOT NULL,
    target      bigint NOT NULL,
    line        integer NOT NULL,
    position    integer NOT NULL,
    alternative boolean NOT NULL,
    kind        text NOT NULL
);
CREATE INDEX edges_by_source ON edges (source, project);
CREATE INDEX edges_by_target ON edges (target, project);

CREATE TABLE gaps (
    project    integer NOT NULL,
    ordinal    integer NOT NULL,
    unit       bigint NOT NULL,
    name_key   bigint NOT NULL,
    line       integer NOT NULL,
    position   integer NOT NULL,
    name       text NOT NULL,
    reason     text NOT NULL,
    candidates bigint[] NOT NULL
);
CREATE INDEX gaps_by_unit ON gaps (unit, project);
CREATE INDEX gaps_by_name ON gaps (name_key, project);

-- What each of a file's units does, step by step, compressed with LZ4.
CREATE TABLE summaries (
    project integer NOT NULL,
    file    bigint NOT NULL,
    packed  bytea STORAGE EXTERNAL NOT NULL,
    PRIMARY KEY (file, project)
);

CREATE TABLE entry_points (
    project     integer NOT NULL,
    line        integer NOT NULL,
    file        bigint NOT NULL,
    unit        bigint NOT NULL,
    -- With the unit, it names the summary of the entry point's pipeline.
    context     bigint NOT NULL,
    is_test     boolean NOT NULL,
    kind        text NOT NULL,
    method      text,
    path        text,
    trigger     text,
    framework   text NOT NULL,
    application text NOT NULL,
    -- All that its flow touches, compressed with LZ4, and what that is looked up by. A root has none.
    footprint   bytea STORAGE EXTERNAL,
    flow_units  bigint[],
    -- Hashes of the names of its entities and tables, in lower case.
    flow_data   bigint[],
    -- The files that hold its guards and its wiring.
    flow_files  bigint[]
);
CREATE INDEX entry_points_by_kind ON entry_points (project, kind);

-- Analyses are the user's. Only `callweave forget` deletes them.
CREATE TABLE analyses (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project        integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    subject_key    text NOT NULL,
    subject        jsonb NOT NULL,
    fingerprint    bigint NOT NULL,
    schema_version integer NOT NULL,
    prompt_version text NOT NULL,
    model          text NOT NULL,
    purpose        text NOT NULL,
    claims         jsonb NOT NULL,
    confidence     double precision NOT NULL,
    coverage       double precision NOT NULL,
    dossier_tokens integer NOT NULL,
    answer_tokens  integer NOT NULL,
    is_whole       boolean NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    superseded_at  timestamptz
);
CREATE UNIQUE INDEX analyses_current ON analyses (project, subject_key, schema_version) WHERE superseded_at IS NULL;

CREATE TABLE analysis_units (
    analysis       bigint NOT NULL REFERENCES analyses ON DELETE CASCADE,
    qualified_name text NOT NULL,
    file           text NOT NULL,
    least_depth    integer NOT NULL,
    paths          bigint NOT NULL
);
CREATE INDEX analysis_units_by_analysis ON analysis_units (analysis);
