package skill

// The kinds of body that a webhook can be sent. The first is for programs, and the rest are chats'.
const (
	FormatStandard   = "standard"
	FormatSlack      = "slack"
	FormatTeams      = "teams"
	FormatDiscord    = "discord"
	FormatMattermost = "mattermost"
)

// WebhookFormats returns every kind of body.
func WebhookFormats() []string {
	return []string{FormatStandard, FormatSlack, FormatTeams, FormatDiscord, FormatMattermost}
}
