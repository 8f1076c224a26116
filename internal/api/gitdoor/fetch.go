package gitdoor

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// fetch is one round of a git client's request. History is linear, so each commit is known by
// its index in it, and -1 means no commit.
type fetch struct {
	// want and oldestWant are the newest and the oldest commits that the client asked for.
	want, oldestWant int
	// common are our commits that the client has, and shallow are those whose parents it
	// lacks.
	common, shallow []int
	// depth is 0 for no limit.
	depth int
	// negotiating is set once the client has named any commit that it has, and done once it
	// asks for the pack.
	negotiating, done bool
	// detailed says that the client has asked to be told of every common commit.
	detailed bool
}

// readFetch reads one round. It serves clones with --depth, but not --deepen or --shallow-since.
func readFetch(body io.Reader, repo *repository) (*fetch, error) {
	f, lines := &fetch{want: -1, oldestWant: len(repo.commits)}, pktline.NewScanner(body)
	for lines.Scan() {
		words := append(strings.Fields(string(lines.Bytes())), "", "")
		at := repo.place(words[1])
		switch words[0] {
		case "want":
			if at < 0 {
				return nil, fault.Errorf(fault.ErrNotFound, "the set has no commit %.40q; it may have just changed, so try again", words[1])
			}
			f.want, f.oldestWant = max(f.want, at), min(f.oldestWant, at)
			f.detailed = f.detailed || slices.Contains(words[2:], "multi_ack_detailed")
		case "have":
			if f.negotiating = true; at >= 0 && !slices.Contains(f.common, at) {
				f.common = append(f.common, at)
			}
		case "shallow":
			if at >= 0 && !slices.Contains(f.shallow, at) {
				f.shallow = append(f.shallow, at)
			}
		case "deepen":
			depth, err := strconv.ParseUint(words[1], 10, 31)
			if f.depth = int(depth); err != nil {
				return nil, fault.Errorf(fault.ErrInvalid, "the depth %.40q is not a count", words[1])
			}
		case "done":
			f.done = true
		case "":
		default:
			return nil, fault.Errorf(fault.ErrInvalid, "this repository does not take the request %.40q", words[0])
		}
	}
	if err := lines.Err(); err != nil || f.done && f.want < 0 {
		return nil, fault.Errorf(fault.ErrInvalid, "the request is not a git fetch of at most %d bytes", maxRequestBytes)
	}
	return f, nil
}

// oldest returns the oldest commit within the depth.
func (f *fetch) oldest() int { return max(0, f.oldestWant+1-f.depth) }

// answer returns the lines that come before any pack.
func (f *fetch) answer(repo *repository) (lines []string) {
	line := func(word string, at int, rest string) {
		lines = append(lines, word+" "+repo.commits[at].id.String()+rest+"\n")
	}
	if f.depth > 0 && f.want >= 0 {
		if f.oldest() > 0 && !slices.Contains(f.shallow, f.oldest()) {
			line("shallow", f.oldest(), "")
		}
		for _, at := range f.shallow {
			if f.oldest() < at && at <= f.want {
				line("unshallow", at, "")
			}
		}
		lines = append(lines, pktline.FlushString)
	}
	if !f.detailed && len(f.common) > 0 { // It expects to hear of the first, and then nothing more.
		line("ACK", f.common[0], "")
		return lines
	}
	for _, at := range f.common {
		line("ACK", at, " common")
	}
	if f.done && len(f.common) > 0 {
		line("ACK", f.common[len(f.common)-1], "")
	} else if f.done || f.negotiating {
		lines = append(lines, "NAK\n")
	}
	return lines
}

// pack plans a pack of the commits that the client lacks. It leaves out the objects of the
// newest commit that the client has.
func (f *fetch) pack(ctx context.Context, repo *repository) (*pack, error) {
	has, first := -1, 0
	for _, at := range f.common {
		if has = max(has, at); at <= f.oldestWant {
			first = max(first, at+1)
		}
	}
	if f.depth > 0 {
		first = f.oldest()
	}
	return newPack(ctx, repo, first, f.want, has)
}
