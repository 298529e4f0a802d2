-- Pictures, once for each content. `id` is the SHA-256 of `data`, in hex. `text` is what OCR read, or NULL if it
-- has not run. `description` is a vision model's.
CREATE TABLE images (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    media_type TEXT NOT NULL,
    text TEXT,
    description TEXT,
    data BYTES NOT NULL,
    PRIMARY KEY (scope, id)
);

-- The notes that show a picture, or did in an earlier revision. A picture is erased with the last of them.
CREATE TABLE image_uses (
    scope TEXT NOT NULL,
    note_id TEXT NOT NULL,
    image_id TEXT NOT NULL,
    PRIMARY KEY (scope, note_id, image_id)
) WITHOUT ROWID;
CREATE INDEX image_uses_by_image ON image_uses (scope, image_id);
