//go:build unix

package e2e_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/skillreg/skillreg/client/adk"
)

const (
	childDir = "SKILLREG_TEST_CACHE_DIR"
	// childUnprivileged makes a child of root's give up the right to write to any folder.
	childUnprivileged = "SKILLREG_TEST_UNPRIVILEGED"
	// childCacheSize fits about four tasks, so a child that loads more is always writing.
	childCacheSize = 160 << 10
	nobody         = 65534
)

// TestMain also lets this program stand in for an agent: one that loads each skill that its
// input names, and prints how the instructions begin.
func TestMain(m *testing.M) {
	if os.Getenv(childDir) == "" {
		os.Exit(m.Run())
	}
	if os.Getenv(childUnprivileged) != "" && os.Getuid() == 0 {
		must(0, syscall.Setuid(nobody))
	}
	source := must(adk.NewSource(adk.Config{CacheDir: os.Getenv(childDir), CacheSize: childCacheSize}))
	for names := bufio.NewScanner(os.Stdin); names.Scan(); {
		text, err := source.LoadInstructions(context.Background(), names.Text())
		fmt.Printf("%.10s %q\n", text, fmt.Sprint(err))
	}
}

type child struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	log strings.Builder
}

func (s setup) spawn(env ...string) *child {
	c := &child{Cmd: exec.CommandContext(s.t.Context(), must(os.Executable()))}
	c.Env = append([]string{childDir + "=" + s.CacheDir, "SKILLREG_URL=" + s.Client.URL(), "SKILLREG_TOKEN=" + s.token()}, env...)
	c.in, c.out, c.Stderr = must(c.StdinPipe()), bufio.NewReader(must(c.StdoutPipe())), &c.log
	check(s.t, c.Start())
	return c
}

func (c *child) request(names ...string) { must(fmt.Fprintln(c.in, strings.Join(names, "\n"))) }
func (c *child) reply() string           { return must(c.out.ReadString('\n')) }

func (c *child) ask(name string) string {
	c.request(name)
	return c.reply()
}

// finish returns what the child logged.
func (c *child) finish() string {
	must(0, c.in.Close())
	must(0, c.Wait())
	return c.log.String()
}

// expectWhole checks, during an outage, that the folder is tidy and private, and that its copies load.
func expectWhole(t *testing.T, w *world, s setup, names []string) {
	t.Helper()
	w.down.Store(true)
	defer w.down.Store(false)
	cold, served := s.spawn(), 0
	for _, name := range names {
		if strings.HasPrefix(cold.ask(name), "Do "+name) {
			served++
		}
	}
	if expect(t, cold.finish(), "!damaged"); served == 0 {
		t.Error("no copy was served")
	}
	expectSize(t, s.CacheDir, childCacheSize)
	walk(t, s.CacheDir, func(path string, info fs.FileInfo) {
		if mode := info.Mode(); info.Name() == "new" || mode != 0o600 && mode != fs.ModeDir|0o700 {
			t.Errorf("the folder holds %s, with mode %v", path, mode)
		}
	})
}

func TestKilledWriterLeavesAWholeCache(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := w.tasks(8)
	ann := w.cached(filepath.Join(t.TempDir(), "cache"))
	for round := range 10 {
		writer := ann.spawn()
		writer.request(slices.Repeat(names, 100)...)
		for range 4 + round {
			writer.reply()
		}
		for range 1_000_000 { // Aim for the middle of a write.
			if _, err := os.Stat(cacheFile(ann.CacheDir, "new")); err == nil {
				break
			}
		}
		check(t, writer.Process.Kill())
		expect(t, fmt.Sprint(writer.Wait()), "killed")
		expectWhole(t, w, ann, names)
	}
}

func TestProcessesShareAFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := w.tasks(8)
	w.publish("", "one")
	ann := w.cached(filepath.Join(t.TempDir(), "cache"))
	work := slices.Repeat(append(names, "absent"), 10)
	children := []*child{ann.spawn(), ann.spawn(), ann.spawn(), ann.spawn()}
	for _, c := range children {
		expect(t, c.ask("refunds"), "Check the")
	}
	w.setStatus("1", "quarantined")
	for i, c := range children {
		c.request(work[i:]...)
	}
	expect(t, ann.ask("refunds"), "REGISTRY_ERROR")
	for i, c := range children {
		for _, name := range work[i:] {
			if reply := c.reply(); !strings.Contains(reply, name) {
				t.Errorf("%s gave %q", name, reply)
			}
		}
	}
	w.down.Store(true)
	for _, c := range children {
		expect(t, c.ask("refunds"), "503", "!Check the")
		expect(t, c.finish(), "!WARN")
	}
	expectWhole(t, w, ann, names)
}

func TestReadOnlyFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	w.publish("", "two")
	w.tasks(2)
	ann := w.cached(t.TempDir())
	ann.ask("refunds")
	ann.ask("task-00")
	check(t, os.Chmod(filepath.Dir(ann.CacheDir), 0o755))
	walk(t, ann.CacheDir, func(path string, _ fs.FileInfo) { check(t, os.Chmod(path, 0o555)) })
	defer walk(t, ann.CacheDir, func(path string, _ fs.FileInfo) { check(t, os.Chmod(path, 0o700)) })

	c := ann.spawn(childUnprivileged + "=1")
	expect(t, c.ask("task-01"), "Do task-01")
	w.setStatus("2", "quarantined")
	expect(t, c.ask("refunds@2"), "quarantined")
	w.down.Store(true)
	expect(t, c.ask("refunds"), "503", "!Check the")
	expect(t, c.ask("task-00")+c.ask("task-01"), "Do task-00", "Do task-01")
	expect(t, c.finish(), "cannot save a copy", "cannot remove a refused copy")
}
