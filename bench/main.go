// Bench measures a registryd, built from this checkout, through its API.
// docs/reference/benchmarks.md has the method and the figures. Start at main.go, which lists
// the benchmarks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"
)

const usage = `usage: go run ./bench BENCHMARK -data DIR [flags] [-- registryd flags]

  relevance  nDCG against the baselines, ablations, and the cost of the cut
  cut        how often small namespaces answer "nothing fits"
  company    catalogues of 300 skills, typing slips, and example requests
  suggest    how often a prompt is offered a skill, rightly and wrongly, and the cost
  languages  off-topic and translated queries, in a small catalogue of our own
  speed      latency, throughput, floors and memory; draws the plot
  import     publishing everything, against embedding it alone
  scale      ten times the corpus, or -size skills, in synthetic copies
  fleet      syncs of large sets, many laptops at once, and restarts
  growth     ten times the namespaces, tokens, audit events or skills
  tokens     an agent's token spend

`

var benchmarks = map[string]func(*bench, context.Context) error{
	"relevance": (*bench).relevance,
	"cut":       (*bench).cut,
	"company":   (*bench).company,
	"suggest":   (*bench).suggest,
	"languages": (*bench).languages,
	"speed":     (*bench).speed,
	"import":    (*bench).importing,
	"scale":     (*bench).scale,
	"fleet":     (*bench).fleet,
	"growth":    (*bench).growth,
	"tokens":    (*bench).tokens,
}

// bench is one run.
type bench struct {
	*dataset
	data, work, plot string
	baselines        bool
	prepareOnly      bool
	size             int
	daemonFlags      []string
	binary           string
	// cleanups run in reverse when the benchmark ends.
	cleanups []func()
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) == 1 && args[0] == replayCommand {
		return serveReplay(context.Background())
	}
	b := new(bench)
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Usage = func() { fmt.Fprint(os.Stderr, usage); flags.PrintDefaults() }
	flags.StringVar(&b.data, "data", "", "the folder of corpus-*.jsonl[.gz] and the query sets")
	flags.StringVar(&b.work, "work", filepath.Join(os.TempDir(), "skillreg-bench"), "where imported corpora are kept between runs")
	flags.StringVar(&b.plot, "plot", "", "where speed writes its plot (default: in the work folder)")
	flags.BoolVar(&b.baselines, "baselines", true, "measure the stock hybrid and BM25 too")
	flags.BoolVar(&b.prepareOnly, "prepare", false, "for scale: make the synthetic corpus, and measure nothing")
	flags.IntVar(&b.size, "size", 0,
		"for scale: how many skills the synthetic corpus has (default: ten times the corpus); for suggest: only catalogues of that size")
	if len(args) == 0 || benchmarks[args[0]] == nil {
		flags.Usage()
		return errors.New("name a benchmark")
	}
	_ = flags.Parse(args[1:]) // It exits on an error.
	if b.data == "" {
		return errors.New("-data is required; docs/reference/benchmarks.md describes the format")
	}
	if b.dataset, err = readDataset(b.data); err != nil {
		return err
	}
	b.daemonFlags = flags.Args()
	// Each corpus has its own folder, so that none is scored against another's import.
	b.work = filepath.Join(b.work, b.fingerprint())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer func() {
		for i := range b.cleanups {
			b.cleanups[len(b.cleanups)-1-i]()
		}
	}()
	if err := b.build(ctx); err != nil {
		return err
	}
	return benchmarks[args[0]](b, ctx)
}

func (b *bench) later(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// progress goes to standard error, leaving standard output to the figures.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// table prints rows whose cells are separated by tabs, as Markdown.
func table(title string, rows ...string) {
	fmt.Printf("\n%s\n\n", title)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	for i, row := range rows {
		fmt.Fprintf(w, "| %s\t|\n", strings.ReplaceAll(row, "\t", "\t| "))
		if i == 0 {
			fmt.Fprintf(w, "|---%s\t|\n", strings.Repeat("\t|--:", strings.Count(row, "\t")))
		}
	}
	w.Flush()
}
