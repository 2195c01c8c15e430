package gitrepo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

func TestARemoteIsTheSameOverSSHAndHTTPS(t *testing.T) {
	for _, address := range []string{
		"git@example.com:Team/App.git",
		"https://example.com/team/app",
		"https://user:secret@example.com/team/app.git/",
		"ssh://git@ssh.example.com:443/team/app.git",
	} {
		assert.Equal(t, "example.com/team/app", gitrepo.PlainRemote(address), address)
	}

	for _, folder := range []string{"/srv/app.git", "../app", "file:///srv/app.git"} {
		assert.Empty(t, gitrepo.PlainRemote(folder), folder)
	}
}

func TestTwoRepositoriesOfOneNameAreTwoProjects(t *testing.T) {
	assert.Regexp(t, `^my-app-[0-9a-f]{6}$`, gitrepo.Name("/a/My App"))
	assert.NotEqual(t, gitrepo.Name("/a/My App"), gitrepo.Name("/b/My App"))
}
