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
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	downloadLimit    = 20 * time.Minute
	downloadAttempts = 4
)

// hubFile is one file of a model, pinned to a commit and to its content.
type hubFile struct {
	repository, revision, name, sha256 string
}

// errRefused marks a reply that asking again would not change.
var errRefused = errors.New("refused")

// fetch returns the path of a file in the Hugging Face cache, downloading it once. It waits for pause after the first
// failure, and twice as long after each other. It follows the hub's own layout and variables, so that other tools share the copy.
func fetch(ctx context.Context, file hubFile, pause time.Duration, progress io.Writer) (string, error) {
	cache, err := hubCache()
	if err != nil {
		return "", err
	}

	dir := filepath.Join(cache, "models--"+strings.ReplaceAll(file.repository, "/", "--"))
	path := filepath.Join(dir, "snapshots", file.revision, file.name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return "", fmt.Errorf("%s is not in %s, and HF_HUB_OFFLINE is set", file.name, dir)
	}

	blob := filepath.Join(dir, "blobs", file.sha256)
	if err := errors.Join(os.MkdirAll(filepath.Dir(blob), 0o755), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return "", err
	}

	fmt.Fprintf(progress, "Downloading %s of %s into %s (once)\n", file.name, file.repository, cache)
	hub := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	url := hub + "/" + file.repository + "/resolve/" + file.revision + "/" + file.name
	if err := downloadWithRetries(ctx, url, blob, pause, progress); err != nil {
		return "", fmt.Errorf("download %s: %w", url, err)
	}

	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return "", err
	}
	if err := os.Symlink(target, path); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return path, nil
}

func downloadWithRetries(ctx context.Context, url, blob string, pause time.Duration, progress io.Writer) error {
	for attempt := 1; ; attempt++ {
		err := download(ctx, url, blob)
		if err == nil || errors.Is(err, errRefused) || attempt == downloadAttempts {
			return err
		}

		fmt.Fprintf(progress, "The download failed (%v); trying again in %s\n", err, pause)
		if err := throttle.Sleep(ctx, pause); err != nil {
			return err
		}
		pause *= 2
	}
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

func get(ctx context.Context, url string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	if token := os.Getenv("HF_TOKEN"); token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 30 * time.Second
	reply, err := (&http.Client{Transport: transport, Timeout: downloadLimit}).Do(r)
	if err != nil || reply.StatusCode < http.StatusBadRequest {
		return reply, err
	}

	err = errors.New(reply.Status)
	passing := reply.StatusCode >= http.StatusInternalServerError ||
		reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode == http.StatusRequestTimeout
	if !passing {
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return nil, errors.Join(err, reply.Body.Close())
}

// download writes a blob whole or not at all, so that processes may race. Its name is its SHA-256.
func download(ctx context.Context, url, blob string) (err error) {
	reply, err := get(ctx, url)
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

	if sum := hex.EncodeToString(hash.Sum(nil)); sum != filepath.Base(blob) {
		return fmt.Errorf("the content has SHA-256 %s, and should have %s", sum, filepath.Base(blob))
	}
	return os.Rename(file.Name(), blob)
}
