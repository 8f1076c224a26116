package webhooks

import "testing"

func TestAFormatIsToldFromTheURL(t *testing.T) {
	for address, want := range map[string]string{
		"https://hooks.slack.com/services/T0/B0/x":    "slack",
		"https://hooks.slack.com/triggers/T0/1/x":     "standard",
		"https://hooks.slack.com.example/services/T0": "standard",
		"https://discord.com/api/webhooks/1/x":        "discord",
		"https://discordapp.com/api/v10/webhooks/1/x": "discord",

		"https://default0.e2.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/0/triggers": "teams",

		"https://acme.webhook.office.com/webhookb2/x":                 "teams",
		"https://chat.example.com/hooks/8x5kq3ge1jrdmcyn7bt9fhw4za":   "mattermost",
		"https://ci.example.com/hooks/skills":                         "standard",
		"https://ci.example.com/hooks/01hzx0000000000000000000ab":     "standard",
		"https://ci.example.com/?to=https://discord.com/api/webhooks": "standard",
	} {
		if got := formatFor(address); got != want {
			t.Errorf("%s gets the format %s, want %s", address, got, want)
		}
	}
}
