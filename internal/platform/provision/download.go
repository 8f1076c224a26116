package provision

import (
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
	"time"
)

const (
	// stallTimeout ends a download that has stopped moving. A deadline for the
	// whole file would punish slow links.
	stallTimeout     = 60 * time.Second
	progressInterval = 2 * time.Second
)

type remoteFile struct {
	label, url string
	transport  http.RoundTripper // nil for the default
	name       string            // in the cache
	sha256     string
	mode       fs.FileMode
}

func (c Cache) download(ctx context.Context, f remoteFile) (string, error) {
	dest, err := c.File(ctx, f.name, func(partial string) error {
		return c.withRetries(ctx, func() error { return c.fetch(ctx, f, partial) })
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
	resp, err := (&http.Client{Transport: f.transport}).Do(req)
	if err != nil {
		// After a redirect the URL is signed and very long; the host is what helps.
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("reach %s: %w", req.URL.Host, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return &statusError{req.URL.Redacted(), resp.StatusCode, resp.Header}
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
