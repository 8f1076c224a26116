package testdb

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const (
	// keeperVariable makes a test binary a keeper, which runs no test. It holds how
	// long the keeper waits, after its last user has gone, for another.
	keeperVariable = "SKILLREG_TESTDB_KEEPER"
	// defaultLinger bridges the time that go test takes to link the next package.
	defaultLinger = 20 * time.Second

	choiceVariable = "SKILLREG_TEST_POSTGRES"
)

// greeting is all that a keeper says to a test process.
type greeting struct{ URL, Error string }

// init turns the process into a keeper before the testing package takes over, which
// is what spares every package a TestMain.
func init() {
	linger, err := time.ParseDuration(os.Getenv(keeperVariable))
	if err != nil {
		return
	}
	inherited := os.NewFile(3, "listener")
	listener, err := net.FileListener(inherited)
	if err != nil {
		panic(err)
	}
	inherited.Close() // Otherwise the keeper's children would inherit it too.
	keep(listener, linger)
	os.Exit(0)
}

// keep starts a server, tells each caller where it is, and returns once nobody has
// been connected for linger. The server ends with this process, however that ends.
func keep(listener net.Listener, linger time.Duration) {
	socket := listener.Addr().String()
	defer os.Remove(socket)
	var said greeting
	var err error
	if said.URL, err = startServer(); err != nil {
		// Those who are waiting hear why, and the next run tries again.
		said.Error, linger = err.Error(), time.Second
	}

	changes := make(chan int)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			changes <- +1 // Before the greeting, so that the keeper never leaves one whom it has greeted.
			go func() {
				defer conn.Close()
				if json.NewEncoder(conn).Encode(said) == nil {
					_, _ = io.Copy(io.Discard, conn) // It returns when the test process ends, even by a kill.
				}
				changes <- -1
			}()
		}
	}()
	for users := 0; ; {
		var idle <-chan time.Time
		if users == 0 {
			idle = time.After(linger)
		}
		select {
		case change := <-changes:
			users += change
		case <-idle:
			return
		}
	}
}

func startServer() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	switch choice := os.Getenv(choiceVariable); {
	case choice == "docker", choice == "" && dockerAnswers(ctx):
		return startContainer(ctx)
	case choice == "local", choice == "":
		return startLocal(ctx)
	default:
		return "", fmt.Errorf(`%s is %q; want "docker" or "local"`, choiceVariable, choice)
	}
}
