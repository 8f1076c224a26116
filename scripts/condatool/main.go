// Condatool installs one conda-forge package for the Makefile, the same way
// that registryd installs its own programs, and prints the package's bin folder.
//
//	go run ./scripts/condatool .tools buf=1.66.0
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: condatool FOLDER PACKAGE=VERSION")
		os.Exit(2)
	}
	cache := provision.Cache{Dir: os.Args[1], Progress: os.Stderr}
	name, _, _ := strings.Cut(os.Args[2], "=")
	prefix, err := cache.Install(context.Background(), provision.Env{Name: name, Specs: os.Args[2:]})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(filepath.Join(prefix, "bin"))
}
