package testdb

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

const image = "pgvector/pgvector:0.8.1-pg18"

func dockerAnswers(ctx context.Context) (ok bool) {
	if !dockerConfigured() {
		return false
	}
	// testcontainers panics when it finds no engine.
	defer func() { ok = recover() == nil && ok }()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	provider, err := testcontainers.NewDockerProvider()
	return err == nil && provider.Health(ctx) == nil
}

// dockerConfigured spares a machine with no sign of an engine the search for one.
func dockerConfigured() bool {
	home, _ := os.UserHomeDir()
	signs := []string{
		"/var/run/docker.sock",
		filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "docker.sock"),
		filepath.Join(home, ".docker/run/docker.sock"),
		filepath.Join(home, ".docker/desktop/docker.sock"),
		filepath.Join(home, ".testcontainers.properties"),
	}
	return os.Getenv("DOCKER_HOST") != "" || slices.ContainsFunc(signs, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

// startContainer leaves removal to testcontainers' reaper, which outlives the keeper.
func startContainer(ctx context.Context) (string, error) {
	password := rand.Text()
	container, err := testcontainers.Run(ctx, image,
		testcontainers.WithEnv(map[string]string{
			"POSTGRES_PASSWORD":    password,
			"POSTGRES_INITDB_ARGS": "--encoding=UTF8 --locale=C",
		}),
		testcontainers.WithCmd("postgres", "-c", "fsync=off", "-c", "max_connections=1000", "-c", "jit=off"),
		testcontainers.WithExposedPorts("5432/tcp"),
		testcontainers.WithWaitStrategy(
			// The image starts Postgres twice: once to initialise, then for good.
			wait.ForLog("database system is ready to accept connections").WithOccurrence(2),
			wait.ForListeningPort("5432/tcp"),
		),
	)
	if err != nil {
		return "", fmt.Errorf("run %s (SKILLREG_TEST_POSTGRES=local does without Docker): %w", image, err)
	}
	address, err := container.PortEndpoint(ctx, "5432/tcp", "")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("postgres://postgres:%s@%s/postgres?sslmode=disable", password, address), nil
}
