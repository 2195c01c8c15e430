package gitrepo_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestAnSSHHostAliasStandsForItsHost(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	require.NoError(t, os.MkdirAll(filepath.Join(home, ".ssh", "conf.d"), 0o700))
	for name, content := range map[string]string{
		"config": `Include conf.d/* config
			Match exec "false"
				HostName wrong.example
			Host job example.com-job # two names
				HostName example.com
			Host *.short
				hostname=%h.example
			Match host matched
				HostName "example.com"
			Host tunnelled.example
				HostName 127.0.0.1`,
		"conf.d/home": "Host private\r\n  HostName ssh.example.com\r\n  Port 443\r\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(home, ".ssh", name), []byte(content), 0o600))
	}

	hosts, err := gitrepo.LoadSSHHosts()
	require.NoError(t, err)

	for address, wanted := range map[string]string{
		"git@job:team/app.git":             "example.com/team/app",
		"ssh://git@job:2222/team/app":      "example.com/team/app",
		"git@example.com-job:team/app.git": "example.com/team/app",
		"private:team/app":                 "example.com/team/app",
		"git@matched:team/app":             "example.com/team/app",
		"git@code.short:team/app":          "code.short.example/team/app",
		"git@tunnelled.example:team/app":   "tunnelled.example/team/app",
		"git@unknown:team/app":             "unknown/team/app",
		"https://job/team/app":             "job/team/app",
	} {
		assert.Equal(t, wanted, hosts.Remote(address), address)
	}
	assert.Contains(t, hosts.Aliased("example.com/team/app"), "job/team/app")
}

func TestTwoRepositoriesOfOneNameAreTwoProjects(t *testing.T) {
	assert.Regexp(t, `^my-app-[0-9a-f]{6}$`, gitrepo.Name("/a/My App"))
	assert.NotEqual(t, gitrepo.Name("/a/My App"), gitrepo.Name("/b/My App"))
}
