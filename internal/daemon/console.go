package daemon

import "github.com/skillreg/skillreg/internal/console"

func (d *Daemon) consoleConfig() console.Config {
	config := console.Config{Registry: d.registry, PublicURL: d.config.PublicURL}
	if settings := d.config.OIDC; settings.ClientID != "" {
		config.SignOn = &console.SignOn{
			Verifier: d.verifier, Issuer: settings.Issuers[0], ClientID: settings.ClientID, ClientSecret: settings.ClientSecret,
		}
	}
	return config
}
