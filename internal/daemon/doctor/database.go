package doctor

import (
	"context"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/localdb"
	"github.com/skillreg/skillreg/internal/store"
)

func database(ctx context.Context, config daemon.Config) []Finding {
	private := config.DatabaseURL == ""
	if private && !localdb.Exists(config.DataDir) {
		if err := localdb.Fetch(ctx, config.LocalDB()); err != nil {
			remedy := `Restore the route to conda-forge, or copy in a cache that "registryd download" filled.`
			return []Finding{{"database", err.Error(), remedy}}
		}
		return []Finding{{Subject: "database", Detail: "none yet; Postgres is installed, and the first start makes one"}}
	}
	var findings []Finding
	if private {
		findings = append(findings, disk(config))
	}
	err := daemon.WithStore(ctx, config, false, func(db *store.Store) error {
		d, err := db.Diagnose(ctx)
		if err != nil {
			return err
		}
		for _, check := range d.Checks() {
			findings = append(findings, Finding{check.Subject, check.Detail, check.Remedy})
		}
		return nil
	})
	if err != nil {
		remedy := "Check the host, port, user, password and database name in --database-url, " +
			"and that the server's pg_hba.conf admits this machine."
		if private {
			remedy = "Run as the user who owns the data folder. --log-level debug shows all that Postgres says."
		}
		findings = append(findings, Finding{"database", err.Error(), remedy})
	}
	return findings
}

func disk(config daemon.Config) Finding {
	if err := localdb.CheckSpace(config.LocalDB()); err != nil {
		return Finding{"disk", err.Error(), "Free some space, or lower --disk-reserve."}
	}
	return Finding{Subject: "disk", Detail: "more is free than the reserve"}
}
