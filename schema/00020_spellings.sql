-- +goose Up
-- The agent types and task types of a project. A new one that differs from a known one only in case is taken for it.
CREATE TABLE spellings (
    project  text NOT NULL,
    field    text NOT NULL,
    spelling text NOT NULL,
    PRIMARY KEY (project, field, spelling)
);
CREATE INDEX spellings_by_lower ON spellings (project, field, lower(spelling));

INSERT INTO spellings
SELECT project, 'agentType', agent_type FROM experiences
UNION SELECT project, 'taskType', task_type FROM runs
UNION SELECT project, 'agentType', name #>> '{}' FROM patterns, jsonb_path_query(lesson, '$.agentTypes[*] ? (@.type() == "string")') AS name
UNION SELECT project, 'taskType', name #>> '{}' FROM patterns, jsonb_path_query(lesson, '$.taskTypes[*] ? (@.type() == "string")') AS name;
