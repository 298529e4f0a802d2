-- Numbers and texts of a note's metadata, and its expiry, as bytes that sort as the values do.
CREATE TABLE ordered_labels (
    scope TEXT NOT NULL,
    label BYTES NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (scope, label, seq)
) WITHOUT ROWID;
CREATE INDEX ordered_labels_by_note ON ordered_labels (scope, seq, label);
