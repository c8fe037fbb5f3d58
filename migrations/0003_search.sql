CREATE EXTENSION IF NOT EXISTS pg_trgm;

-- The PageRank of a generation's units and files, compressed with LZ4.
CREATE TABLE importance (
    project integer PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    packed  bytea STORAGE EXTERNAL NOT NULL
);

-- A card is the short text that is embedded for a unit, a section or an analysis.
CREATE TABLE cards (
    project    integer NOT NULL,
    -- A hash of the text.
    card       bigint NOT NULL,
    path       text NOT NULL,
    unit       bigint,
    first_line integer NOT NULL,
    last_line  integer NOT NULL,
    tags       bigint NOT NULL
);
CREATE INDEX cards_by_project ON cards (project, card);

CREATE TABLE embeddings (
    project integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    model   text NOT NULL,
    card    bigint NOT NULL,
    vector  halfvec NOT NULL,
    PRIMARY KEY (project, model, card)
);

-- How far the embedder has come.
CREATE TABLE embedding_states (
    project    integer PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    model      text NOT NULL,
    -- Names the generation and the analyses that the cards were made from.
    stamp      text NOT NULL,
    done       integer NOT NULL,
    total      integer NOT NULL,
    problem    text,
    updated_at timestamptz NOT NULL DEFAULT now()
);
