-- A model's summary of a file or a folder, under a hash of the content that it was made from.
CREATE TABLE descriptions (
    project integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    content bigint NOT NULL,
    text    text NOT NULL,
    PRIMARY KEY (project, content)
);
