package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/version"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

// drainTimeout is how long requests under way get to finish.
const drainTimeout = 20 * time.Second

func serve(ctx context.Context, config daemon.Config, out io.Writer) error {
	stopTracing, err := daemon.StartTracing(ctx, config.Log)
	if err != nil {
		return err
	}
	var ready atomic.Bool
	go paceCollector(ctx, &ready)
	d, err := daemon.Start(ctx, config)
	if err != nil {
		return err
	}
	ready.Store(true)
	config.Log.Info("ready", "version", version.String(), "http", d.URL(), "grpc", d.GRPCAddress())
	greet(ctx, out, d, &config)
	select {
	case <-ctx.Done():
	case err = <-d.Failed():
	}
	config.Log.Info("stopping")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.ShutdownDelay+drainTimeout)
	defer cancel()
	err = errors.Join(err, d.Stop(draining))
	if lost := stopTracing(draining); lost != nil {
		config.Log.Warn("could not send the last traces", "error", lost)
	}
	return err
}

// greet prints the addresses, and a search to paste.
func greet(ctx context.Context, out io.Writer, d *daemon.Daemon, config *daemon.Config) {
	tokenFile := datadir.AdminTokenPath(config.DataDir)
	where, token := tokenFile, "$(cat "+shellQuote(tokenFile)+")"
	if fault := d.AdminTokenFault(); fault != "" {
		where, token = fault, "$SKILLREG_TOKEN"
	} else if config.AdminToken != "" {
		where, token = "set by "+envPrefix+"ADMIN_TOKEN", "$"+envPrefix+"ADMIN_TOKEN"
	} else if kept, _ := datadir.ReadAdminToken(config.DataDir); kept == "" {
		where, token = `made elsewhere; "registryd admin-token reset" replaces a lost one`, "$SKILLREG_TOKEN"
	}
	authorization := ` -H "Authorization: Bearer ` + token + `"`
	ns, err := d.Access.GetNamespace(ctx, access.System(), skill.DefaultNamespace)
	if err == nil && ns.Public && d.AllowsLocalAnonymous() {
		authorization = ""
	}
	search := d.URL() + "/api/v1/namespaces/default/skills:search?query=" + url.QueryEscape(sampleQuery(ctx, d.Catalog))
	fmt.Fprintf(out, `
skillreg is ready.

  Console and REST  %s
  MCP               %[1]s/mcp
  gRPC              %s
  Admin token       %s

Try a search:

  curl%s %s

`, d.URL(), d.GRPCAddress(), where, authorization, shellQuote(search))
}

// sampleQuery returns the words of a skill's name, so that the search finds something.
func sampleQuery(ctx context.Context, skills *catalog.Service) string {
	request := catalog.ListRequest{Namespace: skill.DefaultNamespace, Page: page.Request{Size: 1}}
	first, err := skills.ListSkills(ctx, access.System(), request)
	if err != nil || len(first.Items) == 0 {
		return "what you need done"
	}
	return strings.ReplaceAll(first.Items[0].Name, "-", " ")
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
