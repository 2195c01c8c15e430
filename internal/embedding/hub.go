package embedding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const headLimit, downloadLimit = 30 * time.Second, 20 * time.Minute

// hexName is the form of commits and entity tags, which become file names.
var hexName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// fetch returns the path of a model's file in the Hugging Face cache, downloading it once.
// It follows the hub's own layout and variables, so that other tools share the copy.
func fetch(ctx context.Context, repository, name string, progress io.Writer) (string, error) {
	cache, err := hubCache()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "models--"+strings.ReplaceAll(repository, "/", "--"))
	if commit, err := os.ReadFile(filepath.Join(dir, "refs", "main")); err == nil {
		path := filepath.Join(dir, "snapshots", strings.TrimSpace(string(commit)), name)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return "", fmt.Errorf("%s is not in %s, and HF_HUB_OFFLINE is set", name, dir)
	}

	url := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/") + "/" + repository + "/resolve/main/" + name
	commit, tag, err := describe(ctx, url)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(progress, "Downloading %s of %s into %s (once)\n", name, repository, cache)
	blob, path := filepath.Join(dir, "blobs", tag), filepath.Join(dir, "snapshots", commit, name)
	for _, folder := range []string{filepath.Dir(blob), filepath.Dir(path), filepath.Join(dir, "refs")} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return "", err
		}
	}
	if err := download(ctx, url, blob); err != nil {
		return "", fmt.Errorf("download %s: %w", url, err)
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return "", err
	}
	if err := os.Symlink(target, path); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return path, os.WriteFile(filepath.Join(dir, "refs", "main"), []byte(commit), 0o644)
}

func hubCache() (string, error) {
	if cache := os.Getenv("HF_HUB_CACHE"); cache != "" {
		return cache, nil
	}
	if home := os.Getenv("HF_HOME"); home != "" {
		return filepath.Join(home, "hub"), nil
	}
	if cache := os.Getenv("XDG_CACHE_HOME"); cache != "" {
		return filepath.Join(cache, "huggingface", "hub"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "huggingface", "hub"), err
}

func request(ctx context.Context, client *http.Client, method, url string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	if token := os.Getenv("HF_TOKEN"); token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := client.Do(r)
	if err == nil && reply.StatusCode >= http.StatusBadRequest {
		return nil, errors.Join(fmt.Errorf("%s: %s", url, reply.Status), reply.Body.Close())
	}
	return reply, err
}

// describe reads a file's commit and entity tag. The hub gives them on the reply that redirects to the content.
func describe(ctx context.Context, url string) (commit, tag string, err error) {
	client := &http.Client{Timeout: headLimit, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if next.Response.Header.Get("X-Repo-Commit") != "" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	reply, err := request(ctx, client, http.MethodHead, url)
	if err != nil {
		return "", "", err
	}
	defer reply.Body.Close()
	commit = reply.Header.Get("X-Repo-Commit")
	tag = strings.Trim(strings.TrimPrefix(cmp.Or(reply.Header.Get("X-Linked-Etag"), reply.Header.Get("Etag")), "W/"), `"`)
	if !hexName.MatchString(commit) || !hexName.MatchString(tag) {
		return "", "", fmt.Errorf("%s does not answer as a Hugging Face hub does", url)
	}
	return commit, tag, nil
}

// download writes a blob whole or not at all, so that processes may race. A large file's name is its SHA-256.
func download(ctx context.Context, url, blob string) (err error) {
	reply, err := request(ctx, &http.Client{Timeout: downloadLimit}, http.MethodGet, url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	file, err := os.CreateTemp(filepath.Dir(blob), "*.incomplete")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(file.Name())) }()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), reply.Body)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	if sum, tag := hex.EncodeToString(hash.Sum(nil)), filepath.Base(blob); len(tag) == len(sum) && tag != sum {
		return fmt.Errorf("the content has SHA-256 %s, and the hub promised %s", sum, tag)
	}
	return os.Rename(file.Name(), blob)
}
