-- +goose Up
-- A run's page asks which of its errors other runs have had.
CREATE INDEX run_errors_by_error ON run_errors (project, error_id);
