package locate

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// maxSpellings keeps a request within the number of former names that the server takes.
const maxSpellings = 3

// sshHosts is read once in a process. Settings that cannot be read are no reason to lose a run.
var sshHosts = sync.OnceValue(func() gitrepo.SSHHosts {
	hosts, err := gitrepo.LoadSSHHosts()
	if err != nil {
		slog.Warn("SSH host aliases in remotes are taken as they are written", "error", err)
	}
	return hosts
})

// OfAddress is the place of a repository of which only a remote's address is known.
func OfAddress(address string) Place {
	var place Place
	place.setRemote(address)
	return place
}

// setRemote takes the address that git uses, and any other way in which it is written.
func (p *Place) setRemote(used string, written ...string) {
	p.Remote = sshHosts().Remote(used)

	p.Spellings = nil
	for _, address := range append(written, used) {
		p.Spellings = append(p.Spellings, gitrepo.PlainRemote(address))
	}
	if p.Spellings = model.Without(model.Set(p.Spellings...), "", p.Remote); len(p.Spellings) == 0 {
		p.Spellings = nil
	}
}

// HasOtherRemote reports whether some addresses were given for a repository, and none of them is this one's.
func (p Place) HasOtherRemote(addresses []string) bool {
	remotes := PlainRemotes(addresses)
	return p.Remote != "" && len(remotes) > 0 && !slices.Contains(remotes, p.Remote)
}

// formerNames lists the projects that may hold the repository's data under another spelling of its remote.
// This clone's own spellings come before the remote's name, and those that other clones may have used come after it.
func (p Place) formerNames() (names []string) {
	aliased := model.Without(sshHosts().Aliased(p.Remote), p.Spellings...)
	if len(p.Spellings)+len(aliased) == 0 {
		return nil
	}

	for _, remotes := range [][]string{p.Spellings, {p.Remote}, aliased} {
		for _, remote := range remotes[:min(len(remotes), maxSpellings)] {
			names = append(names, gitrepo.Name(remote))
		}
	}
	return names
}

// tieSpellings leads clones that take the remote as it is written, as over HTTPS or on another machine, to the same project.
// A host without a dot is a nickname that means something else to other people.
func (f Finder) tieSpellings(ctx context.Context, place Place) error {
	for _, spelling := range place.Spellings {
		if host, _, _ := strings.Cut(spelling, "/"); !strings.Contains(host, ".") {
			continue
		}

		tie := client.Repository{Former: []string{place.Confirmed}, Key: gitrepo.Name(spelling), Name: place.Confirmed, Remember: f.Writes}
		if _, err := f.API.Locate(ctx, tie); err != nil {
			return err
		}
	}
	return nil
}

// PlainRemotes reduces addresses to the form in which places name them.
func PlainRemotes(addresses []string) (remotes []string) {
	for _, address := range addresses {
		remotes = append(remotes, sshHosts().Remote(address))
	}
	return model.Without(remotes, "")
}
