package provision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"
)

const (
	// stallTimeout ends a download that has stopped moving. A deadline for the
	// whole file would punish slow links.
	stallTimeout     = 60 * time.Second
	progressInterval = 2 * time.Second
	downloadAttempts = 3
)

// ModelFile returns the path of one file of a Hugging Face repository, fetched
// from $HF_ENDPOINT or huggingface.co if the cache lacks it.
func (c Cache) ModelFile(ctx context.Context, repo, revision, file, sha256sum string) (string, error) {
	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	return c.download(ctx, remoteFile{
		label:  repo + " " + file,
		url:    fmt.Sprintf("%s/%s/resolve/%s/%s", hub, repo, revision, file),
		name:   path.Join("models", repo, fmt.Sprintf("%.12s-%s", sha256sum, path.Base(file))),
		sha256: sha256sum,
		mode:   0o644,
	})
}

type remoteFile struct {
	label, url string
	name       string // in the cache
	sha256     string
	mode       fs.FileMode
}

// brokenOffError is a failure that a second attempt may well not meet.
type brokenOffError struct{ error }

func (e brokenOffError) Unwrap() error { return e.error }

func (c Cache) download(ctx context.Context, f remoteFile) (string, error) {
	dest := c.Path(f.name)
	err := c.once(ctx, dest, dest, func(*os.File) error {
		partial := dest + ".partial"
		defer os.Remove(partial)
		for attempt := 1; ; attempt++ {
			err := c.fetch(ctx, f, partial)
			if err == nil {
				return os.Rename(partial, dest)
			}
			if !errors.As(err, new(brokenOffError)) || attempt == downloadAttempts || ctx.Err() != nil {
				return err
			}
		}
	})
	if err != nil {
		return "", fmt.Errorf("download %s: %w", f.label, err)
	}
	return dest, nil
}

func (c Cache) fetch(ctx context.Context, f remoteFile, dest string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %s", stallTimeout)) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		// After a redirect the URL is signed and very long; the host is what helps.
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("reach %s: %w", req.URL.Host, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d %s", req.URL.Redacted(), resp.StatusCode, http.StatusText(resp.StatusCode))
	}

	out, err := os.Create(dest)
	if err != nil {
		return err
	}
	defer out.Close()
	c.say("Downloading %s%s", f.label, sizeNote(resp.ContentLength))
	hash := sha256.New()
	meter := &meter{cache: c, total: resp.ContentLength, stall: stall, shown: time.Now()}
	if _, err := io.Copy(io.MultiWriter(out, hash, meter), resp.Body); err != nil {
		return brokenOffError{err}
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != f.sha256 {
		return fmt.Errorf("%s has checksum %s, not the pinned %s", req.URL.Redacted(), got, f.sha256)
	}
	return errors.Join(out.Chmod(f.mode), out.Sync())
}

// meter reports a download's progress and holds off its stall timer.
type meter struct {
	cache       Cache
	done, total int64
	stall       *time.Timer
	shown       time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.stall.Reset(stallTimeout)
	m.done += int64(len(p))
	if time.Since(m.shown) >= progressInterval {
		m.shown = time.Now()
		if m.total > 0 {
			m.cache.say("  %d%%", 100*m.done/m.total)
		} else {
			m.cache.say("  %.1f MB", float64(m.done)/1e6)
		}
	}
	return len(p), nil
}

func sizeNote(size int64) string {
	if size < 0 {
		return ""
	}
	return fmt.Sprintf(" (%.1f MB)", float64(size)/1e6)
}
