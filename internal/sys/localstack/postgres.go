package localstack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Postgres is a private PostgreSQL on loopback. A random password keeps other local accounts out.
type Postgres struct {
	Server
	URL string
	Bin string

	dir string
	// Under root, the server runs as account and reaches dir through handle, since it may not traverse dir's parents.
	account *syscall.Credential
	handle  *os.File
}

// StartPostgres runs the cluster under home, creating it on first use.
func StartPostgres(ctx context.Context, home string, progress io.Writer) (*Postgres, error) {
	bin, err := postgresFor(ctx, filepath.Join(home, "postgres", "data"), progress)
	if err != nil {
		return nil, err
	}

	p := &Postgres{Bin: bin, dir: filepath.Join(home, "postgres")}
	password, err := p.prepare()
	if err != nil {
		return nil, fmt.Errorf("prepare %s: %w", p.dir, err)
	}
	if err := p.initialize(ctx); err != nil {
		return nil, err
	}

	port, err := FreePort(0)
	if err != nil {
		return nil, err
	}

	p.URL = fmt.Sprintf("postgres://nightlearn:%s@%s/postgres?sslmode=disable", password, loopback(port))
	p.Server = Server{
		Name:  "PostgreSQL",
		files: filepath.Join(home, "postgres"),
		command: func() (*exec.Cmd, error) {
			// The last server is known to be gone, but as a zombie it would still seem to hold this lock.
			err := os.RemoveAll(filepath.Join(p.dir, "data", "postmaster.pid"))
			return p.program(context.WithoutCancel(ctx), "postgres", "-D", p.path("data"), "-p", strconv.Itoa(port),
				"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "max_connections=200",
				// A failed statement would be logged with users' text in it.
				"-c", "log_min_error_statement=panic", "-c", "jit=off"), err
		},
		ready: func(ctx context.Context) error {
			return exec.CommandContext(ctx, filepath.Join(bin, "pg_isready"),
				"-h", "127.0.0.1", "-p", strconv.Itoa(port), "-U", "nightlearn", "-d", "postgres").Run()
		},
	}
	return p, p.Start(ctx)
}

// prepare makes the folder and returns the cluster's password.
func (p *Postgres) prepare() (string, error) {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return "", err
	}
	file := filepath.Join(p.dir, "password")
	if !exists(filepath.Join(p.dir, "data")) {
		if err := os.WriteFile(file, []byte(rand.Text()), 0o600); err != nil {
			return "", err
		}
	}

	password, err := os.ReadFile(file)
	if err != nil || !isRoot() {
		return string(password), err
	}
	if p.account, err = nobody(); err != nil {
		return "", err
	}
	if p.handle, err = os.Open(p.dir); err != nil {
		return "", err
	}

	return string(password), filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(p.account.Uid), int(p.account.Gid)))
	})
}

// initialize creates the cluster under another name first, so that a crash cannot leave half of one.
func (p *Postgres) initialize(ctx context.Context) error {
	if exists(filepath.Join(p.dir, "data")) {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(p.dir, "new")); err != nil {
		return err
	}

	output, err := p.program(ctx, "initdb", "-D", p.path("new"), "--username=nightlearn", "--pwfile="+p.path("password"),
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return os.Rename(filepath.Join(p.dir, "new"), filepath.Join(p.dir, "data"))
}

// path names a file of the folder as the server's account sees it.
func (p *Postgres) path(name string) string {
	if p.handle != nil && !openToAll(filepath.Dir(p.dir)) {
		return "/proc/self/fd/3/" + name
	}
	return filepath.Join(p.dir, name)
}

func (p *Postgres) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(p.Bin, name), args...)
	cmd.Dir = "/"

	// The user's PG* variables are meant for some other server.
	cmd.Env = []string{"PATH=" + p.Bin + ":/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	if p.account != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.account}
		cmd.ExtraFiles = []*os.File{p.handle}
	}
	return cmd
}

func isRoot() bool { return os.Geteuid() == 0 }

// openToAll reports whether every account can traverse the path, as far as it exists.
func openToAll(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o001 == 0 {
			return false
		}
	}
	return true
}

// nobody is the account that PostgreSQL runs as under root, which it refuses.
func nobody() (*syscall.Credential, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL does not run as root, and needs the account nobody: %w", err)
	}

	uid, err := strconv.Atoi(account.Uid)
	if err != nil {
		return nil, err
	}
	gid, err := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}
