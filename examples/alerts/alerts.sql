-- Every row of every file in the directory. Files may come, change and go.
CREATE SOURCE IF NOT EXISTS measurements (
    sensor      text NOT NULL,
    measured_at timestamptz NOT NULL,
    value       numeric NOT NULL
) FROM FILES 'measurements' FORMAT CSV;

-- People edit this file, so after a typo its last good version stays in force.
CREATE SOURCE IF NOT EXISTS thresholds (
    sensor    text,
    threshold numeric NOT NULL,
    PRIMARY KEY (sensor)
) FROM FILES 'thresholds.csv' WITH (on_error = 'hold');

CREATE MATERIALIZED VIEW IF NOT EXISTS alerts AS
SELECT sensor, measured_at, value
FROM measurements JOIN thresholds USING (sensor)
WHERE value > threshold;

SUBSCRIBE alerts;
