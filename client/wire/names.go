package wire

// Repository asks which project a git repository's work belongs in.
type Repository struct {
	// Former are the names that this copy of it has had, the latest first. One that is a project wins, so no data is left behind.
	Former []string `json:"former,omitempty" maxItems:"10"`
	// Key is a project name that every clone derives alike, from the remote or else from the first commit.
	Key string `json:"key"`
	// Name is for a new project.
	Name string `json:"name"`
	// Remember ties the key to the answer even if that project does not exist yet, for a caller that is about to write.
	Remember bool `json:"remember,omitempty"`
}

// Located names a repository's project.
type Located struct {
	Project string `json:"project"`
	// Others are further projects with this repository's data, which could be merged into it.
	Others []string `json:"others,omitempty"`
}

// Move names the project that another is renamed to, or merged into.
type Move struct {
	To string `json:"to"`
}

// Moved counts what a rename or a merge brought to a project.
type Moved struct {
	Project  string `json:"project"`
	Runs     int    `json:"runs"`
	Patterns int    `json:"patterns"`
	// Overlaps counts, by table, the rows that both projects had. Those of the project that remains were kept.
	Overlaps map[string]int `json:"overlaps"`
}

// RunMove lists the ids of runs by the project that they belong in.
type RunMove struct {
	Runs map[string][]string `json:"runs"`
}

// RunsMoved counts the runs that left a project, and the lessons that it lost with them.
type RunsMoved struct {
	Runs     int `json:"runs"`
	Patterns int `json:"patterns"`
}
