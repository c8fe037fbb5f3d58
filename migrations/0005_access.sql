CREATE TABLE tokens (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- BLAKE3 of the token, which is 256 random bits and so needs neither salt nor a slow hash.
    hash       bytea NOT NULL UNIQUE,
    holder     text NOT NULL,
    is_admin   boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- A grant names a project by its id, since two folders can have the same name.
CREATE TABLE grants (
    token     integer NOT NULL REFERENCES tokens ON DELETE CASCADE,
    project   integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    can_write boolean NOT NULL,
    PRIMARY KEY (token, project)
);

ALTER TABLE jobs ADD COLUMN started_by text;

-- The models that an admin chose for the HTTP servers, as provider/model. Endpoints and keys are never here.
CREATE TABLE chosen_models (
    is_only_row   boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    understanding text,
    generation    text,
    changed_by    text NOT NULL,
    changed_at    timestamptz NOT NULL DEFAULT now()
);
