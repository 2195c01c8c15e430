package store

var (
	ProjectTables = projectTables
	RunsWithin    = (*Project).runs
)
