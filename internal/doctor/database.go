package doctor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/localdb"
	"github.com/skillreg/skillreg/internal/store"
)

func database(ctx context.Context, config daemon.Config) []Finding {
	private := config.DatabaseURL == ""
	if private && !localdb.Exists(config.DataDir) {
		if err := localdb.Fetch(ctx, config.LocalDB()); err != nil {
			return []Finding{{"database", err.Error(), `Restore the route to conda-forge, or copy in a cache that "registryd download" filled.`}}
		}
		return []Finding{{Subject: "database", Detail: "none yet; Postgres is installed, and the first start makes one"}}
	}
	var findings []Finding
	if private {
		findings = append(findings, disk(config))
	}
	err := daemon.WithStore(ctx, config, false, func(db *store.Store) error {
		d, err := db.Diagnose(ctx)
		if err == nil {
			findings = append(findings, server(d), extension(d), schema(d))
		}
		return err
	})
	if err != nil {
		remedy := "Check the host, port, user, password and database name in --database-url, and that the server's pg_hba.conf admits this machine."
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

func server(d store.Diagnosis) Finding {
	f := Finding{Subject: "database", Detail: fmt.Sprintf("Postgres %d, %s", d.Major, d.Encoding)}
	switch {
	case d.Encoding != "UTF8":
		f.Remedy = "Use a database made with: CREATE DATABASE skillreg TEMPLATE template0 ENCODING 'UTF8'"
	case d.ReadOnly:
		f.Detail += ", read-only"
		f.Remedy = "Point --database-url at the primary server."
	case !d.CanCreate:
		f.Detail += ", but this role cannot create tables"
		f.Remedy = "Make the role the database's owner, or GRANT CREATE ON SCHEMA public to it."
	}
	return f
}

func extension(d store.Diagnosis) Finding {
	version := cmp.Or(d.VectorInstalled, d.VectorAvailable)
	f := Finding{Subject: "pgvector", Detail: version}
	var major, minor int
	switch _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); {
	case err != nil:
		f.Detail = "the server does not have it"
		f.Remedy = fmt.Sprintf("Install pgvector 0.8 or later there. On Debian and Ubuntu the package is postgresql-%d-pgvector.", d.Major)
	case major == 0 && minor < 8:
		f.Remedy = "Install pgvector 0.8 or later on the server, and run: ALTER EXTENSION vector UPDATE"
	case d.VectorInstalled == "" && !d.Superuser:
		f.Detail += " is on the server, but not in this database"
		f.Remedy = "As an administrator, run in this database: CREATE EXTENSION vector"
	}
	return f
}

func schema(d store.Diagnosis) Finding {
	f := Finding{Subject: "schema", Detail: fmt.Sprintf("version %d", d.Schema)}
	switch {
	case d.Schema < d.KnownSchema:
		f.Detail += fmt.Sprintf("; the next start migrates it to %d", d.KnownSchema)
	case d.Schema > d.KnownSchema:
		f.Detail += fmt.Sprintf(", and this registryd knows only up to %d", d.KnownSchema)
		f.Remedy = "Run a newer registryd, or restore a backup from before the upgrade."
	}
	return f
}
