package hook

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file has what the hook remembers between runs. None of it holds any part of a prompt, and
// a conversation that is lost carries on as a new one.

const (
	// A conversation is kept for conversationLife after its last change. Past maxConversations, the older half goes.
	maxConversations = 1000
	conversationLife = 30 * 24 * time.Hour
	// maxNames bounds each list of a conversation.
	maxNames = 1000

	// A registry that does not answer is left alone for firstPause, and twice as long each further time, up to longestPause.
	firstPause   = 30 * time.Second
	longestPause = 5 * time.Minute
)

// cacheFile returns the file in a folder of the cache that belongs to a key, which can be any text.
func (m Machine) cacheFile(folder string, key ...string) string {
	return filepath.Join(m.Cache, folder, skill.HashBytes([]byte(strings.Join(key, "\x00")))[:32])
}

func recall[T any](path string) (value T) {
	content, _ := os.ReadFile(path) // What cannot be read is forgotten.
	_ = json.Unmarshal(content, &value)
	return value
}

func remember(path string, value any) error {
	content, _ := json.Marshal(value) // Our own values always marshal.
	return writeCache(path, content)
}

func writeCache(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return replaceFile(path, content, 0o600, false)
}

func countFiles(folder string) int {
	f, err := os.Open(folder)
	if err != nil {
		return 0
	}
	defer f.Close()
	names, _ := f.Readdirnames(0) // The next count can try again.
	return len(names)
}

// sweep removes a folder's files that are older than life, and the oldest of the rest if there are more than limit.
func sweep(folder string, life time.Duration, limit int) {
	entries, _ := os.ReadDir(folder) // The next sweep can try again.
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range files {
		if i >= limit || time.Since(info.ModTime()) > life {
			_ = os.Remove(filepath.Join(folder, info.Name()))
		}
	}
}

// ranFile exists once an agent has run the hook that a choice installed.
func (m Machine) ranFile(c *Choice) string { return m.cacheFile("ran", c.Agent, c.Project, c.Settings) }

// conversation is what is remembered of one.
type conversation struct {
	// Project is the first one whose choice held for it. That choice holds wherever the agent goes afterwards.
	Project string `json:"project,omitempty"`
	// Met were suggested or used, and are not suggested again.
	Met []string `json:"met"`
	// Taken were used since the last prompt. An agent may read one skill in several steps.
	Taken []string `json:"taken"`
	// Heard are the command lines, by [Call.Installed], that were given the last prompt, if that named a skill.
	Heard []string `json:"heard,omitempty"`
}

// hear starts a turn, unless another of the agent's command lines has started it for the same prompt.
func (c *conversation) hear(line string, namesSkill bool) {
	if !namesSkill || len(c.Heard) == 0 || slices.Contains(c.Heard, line) {
		c.Taken, c.Heard = nil, nil
	}
	if namesSkill {
		c.Heard = append(c.Heard, line)
	}
}

// addName adds a name to a list, and reports whether it is new.
func addName(list *[]string, name string) bool {
	if slices.Contains(*list, name) {
		return false
	}
	*list = append((*list)[max(0, len(*list)+1-maxNames):], name)
	return true
}

func (r *run) conversationFile() string { return r.cacheFile("conversations", r.agent.name, r.session) }

func (r *run) conversation() conversation { return recall[conversation](r.conversationFile()) }

// changeConversation always calls change, with other runs of the hook kept waiting if it can.
func (r *run) changeConversation(ctx context.Context, change func(*conversation)) {
	path := r.conversationFile()
	_ = os.MkdirAll(r.Cache, 0o700) // Status says if the cache cannot be written.
	lock := flock.New(filepath.Join(r.Cache, "lock"))
	_, _ = lock.TryLockContext(ctx, 2*time.Millisecond)
	defer lock.Close()
	c := r.conversation()
	first := !exists(path)
	if change(&c); r.session == "" {
		return
	}
	_ = remember(path, c)
	// A sweep looks at every file, so it waits for the next session's start unless there are too many.
	if first && countFiles(filepath.Dir(path)) > maxConversations {
		sweep(filepath.Dir(path), conversationLife, maxConversations/2)
	}
}

// Failure is something that went wrong while an agent ran the hook.
type Failure struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}

// health is how calls to one registry have gone.
type health struct {
	Last *Failure `json:"last"`
	// Pause is how long after Since the registry is left alone. It is zero while the registry answers.
	Pause time.Duration `json:"pause"`
	Since time.Time     `json:"since"`
}

func (m Machine) healthFile(url string) string { return m.cacheFile("registries", url) }

func (h health) paused() bool {
	waited := time.Since(h.Since)
	return waited >= 0 && waited < h.Pause // The clock may have been set back.
}

// noteAnswer ends a pause.
func (m Machine) noteAnswer(url string) {
	if h := recall[health](m.healthFile(url)); h.Pause > 0 {
		_ = remember(m.healthFile(url), health{Last: h.Last}) // Status says if the cache cannot be written.
	}
}

func (m Machine) noteFailure(url, message string, pause bool) {
	h := recall[health](m.healthFile(url))
	if h.Last = (&Failure{time.Now(), message}); pause {
		h.Pause, h.Since = min(max(2*h.Pause, firstPause), longestPause), time.Now()
	}
	_ = remember(m.healthFile(url), h) // Status says if the cache cannot be written.
}
