package reliability

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var (
	long = flag.Bool("long", false, "run the long form")
	seed = flag.Uint64("seed", 1, "seed of every random choice")

	// registryd is the path of the binary under test.
	registryd string
)

// patience is how long anything may take before a test gives up. It is far
// above any expected time, so that a busy machine fails nothing.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "skillreg-reliability-")
	if err == nil {
		defer os.RemoveAll(dir)
		registryd = filepath.Join(dir, "registryd")
		build := exec.Command("go", "build", "-buildvcs=false", "-o", registryd, "../../cmd/registryd")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		panic(fmt.Errorf("build registryd: %w", err))
	}
	m.Run()
}

func rounds(short, full int) int {
	if *long {
		return full
	}
	return short
}

// parallel lets a test run beside others, except in the long form, whose times are published.
func parallel(t *testing.T) {
	if !*long {
		t.Parallel()
	}
}

func newRand(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

// eventually waits for check to pass, and returns how long that took.
func eventually(t *testing.T, what string, check func() error) time.Duration {
	t.Helper()
	began := time.Now()
	for {
		err := check()
		if err == nil {
			return time.Since(began)
		}
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// must returns a function that fails the test on an error, and otherwise
// returns the value: must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("median %s, worst %s", times[len(times)/2].Round(time.Millisecond), times[len(times)-1].Round(time.Millisecond))
}
