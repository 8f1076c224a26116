// Crosscheck type-checks every program that a goreleaser file builds without cgo,
// for each system that it is built for.
//
//	go run ./scripts/crosscheck .goreleaser.yaml
//
// Compiling them, or vetting them, first compiles every dependency for every
// system, which takes many minutes. Reading only the declarations of dependencies
// takes seconds, and finds what breaks such builds: a name that one system lacks.
// It would miss a fault that only the linker sees.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: crosscheck GORELEASER_FILE")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var release struct {
		Builds []struct {
			Main         string
			Env, Targets []string
		}
	}
	if err := yaml.Unmarshal(text, &release); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	programs := map[string][]string{} // by target, such as linux_amd64
	for _, build := range release.Builds {
		if slices.Contains(build.Env, "CGO_ENABLED=0") {
			for _, target := range build.Targets {
				programs[target] = append(programs[target], build.Main)
			}
		}
	}
	if len(programs) == 0 {
		return fmt.Errorf("%s has no build with targets and CGO_ENABLED=0", file)
	}
	var errs []error
	for target, mains := range programs {
		goos, goarch, _ := strings.Cut(target, "_")
		if err := typeCheck(ctx, goos, goarch, mains); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", target, err))
		}
	}
	return errors.Join(errs...)
}
