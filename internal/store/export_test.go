package store

var ProjectTables = projectTables
