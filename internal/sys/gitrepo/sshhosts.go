package gitrepo

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxIncludeDepth ends a circle of files that include each other.
const maxIncludeDepth = 5

var (
	sshSetting = lazyregexp.New(`(?i)^\s*(host|match|include|hostname)[\s=]+([^#]*)`)
	// hostMatch is a Match line that depends on nothing but the host's name.
	hostMatch = lazyregexp.New(`(?i)^(?:original)?host\s+(\S+)$`)
)

// noHost opens a block that applies to no host.
const noHost = "Host !*\n"

// SSHHosts holds the host aliases of the user's SSH settings. The zero value has none.
type SSHHosts struct{ config *ssh_config.Config }

// LoadSSHHosts reads ~/.ssh/config and the files that it includes. It runs no command, and so skips blocks such as Match exec.
func LoadSSHHosts() (SSHHosts, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return SSHHosts{}, fmt.Errorf("find the SSH settings: %w", err)
	}

	path := filepath.Join(home, ".ssh", "config")
	lines, err := hostLines(home, path, "Host *\n", 0)
	if err != nil {
		return SSHHosts{}, fmt.Errorf("read the SSH settings: %w", err)
	}

	config, err := ssh_config.DecodeBytes([]byte(lines))
	if err != nil {
		return SSHHosts{}, fmt.Errorf("read the hosts in %s: %w", path, err)
	}
	return SSHHosts{config}, nil
}

// hostLines reduces a file, and those that it includes, to Host and HostName lines, because the parser refuses any file with Match exec.
// Block is the Host line in force where the file begins.
func hostLines(home, path, block string, depth int) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || depth > maxIncludeDepth {
		return "", nil
	}
	if err != nil {
		return "", err
	}

	var kept strings.Builder
	for line := range strings.Lines(string(content)) {
		setting := sshSetting.FindStringSubmatch(line)
		if setting == nil {
			continue
		}
		value := strings.Join(strings.Fields(strings.ReplaceAll(setting[2], `"`, "")), " ")

		switch strings.ToLower(setting[1]) {
		case "host":
			block = "Host " + value + "\n"
		case "match":
			block = blockOfMatch(value)
		case "hostname":
			kept.WriteString(block + "HostName " + value + "\n")
		case "include":
			included, err := includedLines(home, value, block, depth+1)
			if err != nil {
				return "", err
			}
			kept.WriteString(included)
		}
	}
	return kept.String(), nil
}

func blockOfMatch(criteria string) string {
	if strings.EqualFold(criteria, "all") {
		return "Host *\n"
	}
	if hosts := hostMatch.FindStringSubmatch(criteria); hosts != nil {
		return "Host " + strings.ReplaceAll(hosts[1], ",", " ") + "\n"
	}
	return noHost
}

func includedLines(home, patterns, block string, depth int) (string, error) {
	if block == noHost {
		return "", nil
	}

	var kept strings.Builder
	for pattern := range strings.FieldsSeq(patterns) {
		if inHome, found := strings.CutPrefix(pattern, "~/"); found {
			pattern = filepath.Join(home, inHome)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(home, ".ssh", pattern)
		}

		paths, err := filepath.Glob(pattern)
		if err != nil {
			return "", fmt.Errorf("include %s: %w", pattern, err)
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				continue
			}

			lines, err := hostLines(home, path, block, depth)
			if err != nil {
				return "", err
			}
			kept.WriteString(lines)
		}
	}
	return kept.String(), nil
}

// Remote returns the plain form of an address, with an SSH host alias replaced by the host that it stands for.
func (h SSHHosts) Remote(address string) string {
	host, path, isSSH := splitAddress(address)
	if isSSH {
		host = h.hostName(host)
	}
	return plain(host, path)
}

func (h SSHHosts) hostName(alias string) string {
	if h.config == nil {
		return alias
	}

	// Get fails only on a kind of line that the parser does not make.
	name, err := h.config.Get(alias, "HostName")
	isRoute := net.ParseIP(name) != nil || name == "localhost"
	if err != nil || name == "" || isRoute && strings.Contains(alias, ".") {
		return alias
	}
	return strings.ReplaceAll(name, "%h", alias)
}

// Aliased returns a plain remote as it reads under each alias of its host.
func (h SSHHosts) Aliased(remote string) (spellings []string) {
	if h.config == nil {
		return nil
	}

	_, path, _ := strings.Cut(remote, "/")
	for _, host := range h.config.Hosts {
		for _, pattern := range host.Patterns {
			alias := pattern.String()
			spelling := plain(alias, path)

			isAlias := !strings.ContainsAny(alias, "*?!") && spelling != remote && plain(h.hostName(alias), path) == remote
			if isAlias && !slices.Contains(spellings, spelling) {
				spellings = append(spellings, spelling)
			}
		}
	}
	return spellings
}
