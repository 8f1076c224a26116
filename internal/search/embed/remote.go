package embed

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/outbound"
)

// DefaultTimeout bounds one request to an endpoint.
const DefaultTimeout = 30 * time.Second

const (
	// remoteBatch is the most that Hugging Face's inference server takes by
	// default. An endpoint that takes fewer is sent fewer: see [batchLimit].
	remoteBatch       = 32
	remoteConcurrency = 4
	remoteAttempts    = 5
	firstBackoff      = 200 * time.Millisecond
	// maxRetryWait is the longest Retry-After that one call sits out.
	maxRetryWait = time.Minute
	// maxRemoteText keeps ordinary prose under 512 tokens, as many servers
	// refuse a longer text where a local model would cut it.
	maxRemoteText = 1500
	maxReplyBytes = 32 << 20
)

// remote calls an OpenAI-compatible /embeddings endpoint.
type remote struct {
	cfg      Config
	endpoint *url.URL
	client   *http.Client
	model    Model
	hold     hold
	batch    batchLimit
}

func openRemote(ctx context.Context, cfg Config) (Embedder, error) {
	endpoint, err := url.Parse(cfg.URL)
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errors.New("the embedding URL must look like https://host/v1")
	}
	if cfg.Model == "" {
		return nil, errors.New("an embedding URL needs the name of the endpoint's model as well")
	}
	switch path := strings.TrimRight(endpoint.Path, "/"); {
	case path == "":
		endpoint.Path = "/v1/embeddings"
	case strings.HasSuffix(path, "/embeddings"):
		endpoint.Path = path
	default:
		endpoint.Path = path + "/embeddings"
	}
	cfg.APIKey = strings.TrimSpace(cfg.APIKey)
	r := &remote{cfg: cfg, endpoint: endpoint, client: &http.Client{
		Timeout:   cmp.Or(cfg.Timeout, DefaultTimeout),
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute},
		// Texts and key go where the operator said, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	// One attempt: a daemon waits for this before it reports ready, and tries again later.
	probe, err := r.post(ctx, []string{"probe"})
	if err != nil {
		return nil, r.describe(quoting(err))
	}
	width := len(probe[0])
	if cfg.Dimensions != 0 && width != cfg.Dimensions {
		return nil, r.describe(fmt.Errorf("asked for %d dimensions and got %d", cfg.Dimensions, width))
	}
	// The URL is left out, so that moving the server keeps the vectors.
	id := fmt.Sprintf("remote:%s:%d", cfg.Model, width)
	if cfg.QueryPrefix+cfg.DocumentPrefix != "" {
		id += fmt.Sprintf(":%.4x", sha256.Sum256([]byte(cfg.QueryPrefix+"\x00"+cfg.DocumentPrefix)))
	}
	r.model = Model{ID: id, Name: cfg.Model, Dimensions: width}
	return r, nil
}

func (r *remote) Model() Model { return r.model }

func (*remote) Knows(string) bool { return false }

func (*remote) Table() *Table { return nil }

func (r *remote) Close() error {
	r.client.CloseIdleConnections()
	return nil
}

func (r *remote) Queries(ctx context.Context, texts []string) ([][]float32, error) {
	return r.all(ctx, r.cfg.QueryPrefix, texts)
}

func (r *remote) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := r.all(ctx, r.cfg.DocumentPrefix, texts)
	return vectors, quoting(err)
}

func (r *remote) all(ctx context.Context, prefix string, texts []string) ([][]float32, error) {
	inputs := make([]string, len(texts))
	for i, text := range texts {
		text = prefix + text
		// Endpoints refuse an empty text, and with it the whole batch.
		inputs[i] = cmp.Or(strings.ToValidUTF8(text[:min(len(text), maxRemoteText)], ""), " ")
	}
	vectors := make([][]float32, len(texts))
	batches := (len(texts) + remoteBatch - 1) / remoteBatch
	err := inParallel(ctx, batches, remoteConcurrency, func(ctx context.Context, batch int) error {
		from := batch * remoteBatch
		got, err := r.postInBatches(ctx, inputs[from:min(from+remoteBatch, len(inputs))])
		copy(vectors[from:], got)
		return err
	})
	if err != nil {
		return nil, r.describe(err)
	}
	return vectors, nil
}

// describe names the host alone, because a URL can carry a key too.
func (r *remote) describe(err error) error {
	return fmt.Errorf("embedding endpoint %s: %w", r.endpoint.Host, err)
}

// transientError is a failure that is worth another attempt.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

func (r *remote) postWithRetries(ctx context.Context, inputs []string) ([][]float32, error) {
	var backoff time.Duration
	var last error
	for attempt := range remoteAttempts {
		if wait := max(backoff, r.hold.remaining()); wait > 0 {
			if err := pause(ctx, wait); err != nil {
				return nil, errors.Join(last, err)
			}
		}
		vectors, err := r.post(ctx, inputs)
		if !errors.As(err, new(transientError)) || ctx.Err() != nil {
			return vectors, err
		}
		r.cfg.Log.Debug("embedding request failed", "attempt", attempt+1, "error", err)
		last = err
		backoff = firstBackoff<<attempt + rand.N(firstBackoff)
	}
	return nil, fmt.Errorf("after %d attempts: %w", remoteAttempts, last)
}

// pause fails at once if the wait would outlast ctx, so that a search can go
// on with keywords while it still has time.
func pause(ctx context.Context, wait time.Duration) error {
	if deadline, ok := ctx.Deadline(); wait > maxRetryWait || (ok && time.Until(deadline) < wait) {
		return fmt.Errorf("the next attempt is not due for %s", wait.Round(time.Millisecond))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}

func (r *remote) post(ctx context.Context, inputs []string) ([][]float32, error) {
	body, err := json.Marshal(struct {
		Model      string   `json:"model"`
		Input      []string `json:"input"`
		Dimensions int      `json:"dimensions,omitempty"`
	}{r.cfg.Model, inputs, r.cfg.Dimensions})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if r.cfg.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+r.cfg.APIKey)
	}
	resp, err := r.client.Do(req)
	if err != nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return nil, transientError{err}
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return nil, transientError{err}
	}
	if resp.StatusCode != http.StatusOK {
		return nil, r.refusal(resp, string(reply))
	}
	return r.decode(reply, len(inputs))
}

func (r *remote) refusal(resp *http.Response, body string) error {
	code := resp.StatusCode
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		// Such a reply often quotes part of the key.
		return fmt.Errorf("answered %d %s; check the API key", code, http.StatusText(code))
	}
	if r.cfg.APIKey != "" {
		body = strings.ReplaceAll(body, r.cfg.APIKey, "[key]")
	}
	var err error = refusalError{code, body}
	switch code {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		err = batchError{err}
	}
	if code != http.StatusTooManyRequests && code != http.StatusRequestTimeout && code < http.StatusInternalServerError {
		return err
	}
	if wait, ok := outbound.RetryAfter(resp.Header); ok {
		r.hold.extend(wait)
	}
	return transientError{err}
}

// refusalError leaves the endpoint's own words out of its message. They may quote the text that
// was sent, and a user's query or prompt must reach no log.
type refusalError struct {
	code int
	body string
}

func (e refusalError) Error() string {
	return fmt.Sprintf("answered %d %s", e.code, http.StatusText(e.code))
}

// quoting adds the endpoint's own words to an error about a text that is not private.
func quoting(err error) error {
	if refused, ok := errors.AsType[refusalError](err); ok {
		return fmt.Errorf("%w: %.300q", err, refused.body)
	}
	return err
}

// embedding is one item of a reply.
type embedding struct {
	Index     *int      `json:"index"`
	Embedding []float32 `json:"embedding"`
}

func (r *remote) decode(body []byte, want int) ([][]float32, error) {
	var reply struct {
		Data []embedding `json:"data"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("the reply is not a list of embeddings: %w", err)
	}
	if len(reply.Data) != want {
		return nil, batchError{fmt.Errorf("got %d embeddings for %d texts", len(reply.Data), want)}
	}
	// Some endpoints leave out the index, or give every one as 0. Theirs are in order.
	indexed := slices.ContainsFunc(reply.Data, func(e embedding) bool { return e.Index != nil && *e.Index != 0 })
	vectors := make([][]float32, want)
	for i, item := range reply.Data {
		if indexed && item.Index != nil {
			i = *item.Index
		}
		if i < 0 || i >= want || vectors[i] != nil {
			return nil, fmt.Errorf("the reply's index %d is out of range or repeated", i)
		}
		if width := r.model.Dimensions; width != 0 && len(item.Embedding) != width {
			return nil, fmt.Errorf("the model's width changed from %d to %d; restart to adopt it", width, len(item.Embedding))
		}
		if err := normalize(item.Embedding); err != nil {
			return nil, err
		}
		vectors[i] = item.Embedding
	}
	return vectors, nil
}
