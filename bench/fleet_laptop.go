package main

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// laptopFigures are medians of what a real skillctl takes.
type laptopFigures struct {
	first, unpacking, update, unchanged time.Duration
	// firstCPU is what the daemon and Postgres spend on a first sync.
	firstCPU time.Duration
	// written and unpacked are the bytes that a first sync and the unpacking write.
	written, unpacked int64
}

// laptop is a home folder that subscribes to a set.
type laptop struct {
	*fleetSet
	skillctl, home string
}

// sync runs skillctl sync against a URL. It returns how long that took, and the bytes that it wrote.
func (l laptop) sync(ctx context.Context, url string, args ...string) (time.Duration, int64, error) {
	cmd := exec.CommandContext(ctx, l.skillctl, append([]string{"sync", "--global"}, args...)...)
	cmd.Dir, cmd.Env = l.home, []string{"HOME=" + l.home, "SKILLREG_URL=" + url, "SKILLREG_TOKEN=" + l.tokens[0]}
	syscall.Sync() // So that it does not wait for what others have written.
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, 0, fmt.Errorf("skillctl sync: %w: %s", err, output[max(0, len(output)-2000):])
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return time.Since(began), blockBytes * usage.Oublock, nil
}

const blockBytes = 512

// timeLaptops times syncs of both sets, in turns. It returns a laptop for each that is up to date.
func (b *bench) timeLaptops(ctx context.Context, skillctl string, sets [2]*fleetSet, figures *[2]fleetFigures) (ls [2]laptop, err error) {
	root, err := os.MkdirTemp(b.work, "laptops")
	if err != nil {
		return ls, err
	}
	b.later(func() { _ = os.RemoveAll(root) })
	var zips [2][][]byte
	for i, s := range sets {
		if zips[i], err = s.downloadAll(ctx); err != nil {
			return ls, err
		}
	}
	var first, firstCPU, unpacking, update, unchanged [2][]time.Duration
	progress("first syncs")
	for round := range 5 {
		for i, s := range sets {
			ls[i] = laptop{s, skillctl, filepath.Join(root, fmt.Sprint(s.namespace, "-", round))}
			if err := os.Mkdir(ls[i].home, 0o755); err != nil {
				return ls, err
			}
			var took, bare time.Duration
			spent, err := s.spending(func() (err error) {
				took, figures[i].written, err = ls[i].sync(ctx, s.url, s.scope())
				return err
			})
			if err != nil {
				return ls, err
			}
			if bare, figures[i].unpacked, err = unpack(zips[i], ls[i].home+"-unpacked"); err != nil {
				return ls, err
			}
			first[i], firstCPU[i], unpacking[i] = append(first[i], took), append(firstCPU[i], spent.all), append(unpacking[i], bare)
		}
	}
	progress("updates")
	for range 9 {
		for i, l := range ls {
			if err := l.changeOne(ctx); err != nil {
				return ls, err
			}
			for _, times := range []*[]time.Duration{&update[i], &unchanged[i]} {
				took, _, err := l.sync(ctx, l.url)
				if *times = append(*times, took); err != nil {
					return ls, err
				}
			}
		}
	}
	for i := range figures {
		f := &figures[i]
		f.first, f.firstCPU, f.unpacking = median(first[i]), median(firstCPU[i]), median(unpacking[i])
		f.update, f.unchanged = median(update[i]), median(unchanged[i])
	}
	return ls, nil
}

func (s *fleetSet) downloadAll(ctx context.Context) ([][]byte, error) {
	zips := make([][]byte, len(s.docs))
	_, err := concurrently(ctx, clients, len(zips), func(ctx context.Context, i int) error {
		reply, err := s.DownloadSkill(ctx, &skillregv1.DownloadSkillRequest{Namespace: s.scope(), Ref: s.docs[i].Name})
		zips[i] = reply.GetArchive()
		return err
	})
	return zips, err
}

// unpack is the least that an install does: it writes each zip's files, and then waits once for the disk.
func unpack(zips [][]byte, dir string) (took time.Duration, written int64, err error) {
	syscall.Sync()
	var before, after syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before) // It cannot fail.
	began := time.Now()
	for i, content := range zips {
		archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return 0, 0, err
		}
		if err := os.CopyFS(filepath.Join(dir, fmt.Sprint(i)), archive); err != nil {
			return 0, 0, err
		}
	}
	syscall.Sync()
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return time.Since(began), blockBytes * (after.Oublock - before.Oublock), nil
}
