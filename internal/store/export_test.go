package store

var (
	ProjectTables = projectTables
	ForgetRules   = forgetRules
	RunsWithin    = (*Project).runs
)
