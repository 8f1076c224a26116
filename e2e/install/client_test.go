package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

const outsideProgram = `package main

import (
	"context"
	"fmt"
	"log"

	"github.com/skillreg/skillreg/client"
)

func main() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Publish(context.Background(), []byte("---\nname: hello\ndescription: Greets.\n---\nWave from outside.\n")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Load(context.Background(), "hello"))
}
`

func TestFromAProjectOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	checkouttest.DependsOn(t, "../../client", "../../api/gen")
	reg := registrytest.New(t, registrytest.KeywordsOnly)
	project := checkouttest.NewGoProject(t, outsideProgram, map[string]string{"github.com/skillreg/skillreg": "../.."})
	project.Env = []string{"SKILLREG_URL=" + reg.URL(), "SKILLREG_TOKEN=" + reg.AdminToken}
	project.Go("mod", "tidy")
	if out := project.Go("run", "."); !strings.Contains(out, "Wave from outside.") {
		t.Errorf("the program printed %q", out)
	}
	deps := project.Go("list", "-deps", "github.com/skillreg/skillreg/client")
	for _, heavy := range []string{"skillreg/internal", "grpc-gateway", "google.golang.org/adk", "pgx", "onnx"} {
		if strings.Contains(deps, heavy) {
			t.Errorf("the client depends on %s", heavy)
		}
	}
	sums := string(registrytest.Call(os.ReadFile(filepath.Join(project.Dir, "go.sum"))).OK(t))
	for module, want := range map[string]bool{
		"google.golang.org/protobuf": true, "testcontainers": false, "pgx": false, "onnxruntime": false, "google.golang.org/adk": false,
	} {
		if got := strings.Contains(sums, module); got != want {
			t.Errorf("the project's go.sum has %s: %t, want %t", module, got, want)
		}
	}
}
