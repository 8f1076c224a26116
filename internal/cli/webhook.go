package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) webhookCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List webhooks", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return call(a, cmd, api.ListWebhooks, &pb.ListWebhooksRequest{}, func(reply *pb.ListWebhooksResponse) {
			table(a, "ID URL EVENTS PENDING FAILED FORMAT STATE", reply.Webhooks, func(w *pb.Webhook) []any {
				events := cmp.Or(strings.Join(w.Events, ","), "all")
				return []any{w.Id, w.Url, events, w.PendingDeliveries, w.FailedDeliveries, w.Format, webhookState(w)}
			})
			for _, w := range reply.Webhooks {
				if w.DisableTime != nil {
					a.notef("The webhook %s is disabled, because its receiver answered 410 (Gone). "+
						"If the receiver is back, run: skillctl webhook enable %[1]s -n %s", w.Id, w.Namespace)
				}
			}
		})
	}}
	remove := &cobra.Command{
		Use: "delete ID", Aliases: []string{"remove"}, Short: "Remove a webhook", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.DeleteWebhook, &pb.DeleteWebhookRequest{Id: args[0]}, func(*emptypb.Empty) {
				a.linef("Deleted the webhook %s.", args[0])
			})
		},
	}
	enable := &cobra.Command{
		Use: "enable ID", Short: "Enable a disabled webhook, and send the events that wait for it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.EnableWebhook, &pb.EnableWebhookRequest{Id: args[0]}, func(*emptypb.Empty) {
				a.linef("The webhook %s is enabled.", args[0])
			})
		},
	}
	redeliver := &cobra.Command{
		Use: "redeliver ID [EVENT-ID]", Short: "Send one event again, or all that failed or are being retried", Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &pb.RedeliverRequest{Id: args[0], EventId: strings.Join(args[1:], "")}
			return call(a, cmd, api.Redeliver, request, func(reply *pb.RedeliverResponse) {
				a.linef("Queued %s.", counted(int(reply.Queued), "event"))
			})
		},
	}
	return group("webhook", "Tell a chat or a program what happens in the registry",
		a.webhookAddCommand(), list, a.deliveriesCommand(), redeliver, enable, remove)
}

func webhookState(w *pb.Webhook) string {
	switch {
	case w.DisableTime != nil:
		return "disabled"
	case w.ResumeTime != nil:
		return "paused"
	case w.FailureTime != nil:
		return "failing"
	}
	return "enabled"
}

func (a *app) webhookAddCommand() *cobra.Command {
	request := &pb.CreateWebhookRequest{}
	cmd := &cobra.Command{
		Use: "add URL", Short: "Add a webhook, and print its signing secret", Args: cobra.ExactArgs(1),
		Long: `Add a webhook, and print the secret with which its requests are signed.

The webhook hears of the events in one namespace. With -n -, which takes an admin, it
hears of all namespaces and of the registry itself.

The format is guessed from the URL. Addresses of Slack, Teams, Discord and Mattermost
get a chat message, and any other address gets the standard JSON body. Give --format
if the guess is wrong, as for a relay, or a Power Automate flow that is no chat.`,
		Example: "  skillctl webhook add https://hooks.slack.com/services/... --event source --event revision.quarantine\n" +
			"  skillctl webhook add https://siem.example.com/skills -n -",
	}
	cmd.Flags().StringSliceVar(&request.Events, "event", nil,
		"send only this `action`, such as skill.publish, or a group such as source; may be repeated (default all)")
	choices(cmd, "event", skill.Actions()...)
	cmd.Flags().StringVar(&request.Format, "format", "",
		"the `kind` of body: "+strings.Join(skill.WebhookFormats(), ", ")+" (default: guessed from the URL)")
	choices(cmd, "format", skill.WebhookFormats()...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Url = args[0]
		return call(a, cmd, api.CreateWebhook, request, func(w *pb.Webhook) {
			a.notef("Added the webhook %s, with the format %s. This is its signing secret, which is not shown again:", w.Id, w.Format)
			a.linef("%s", w.Secret)
		})
	}
	return cmd
}

func (a *app) deliveriesCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{Use: "deliveries ID", Short: "List a webhook's deliveries, newest first", Args: cobra.ExactArgs(1)}
	limitFlag(cmd, &limit, 50)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return list(a, cmd, api.ListDeliveries, &pb.ListDeliveriesRequest{Id: args[0]}, limit, func(reply *pb.ListDeliveriesResponse) {
			table(a, "EVENT-ID EVENT STATE ATTEMPTS LAST NEXT SKILL ERROR", reply.Deliveries, func(d *pb.Delivery) []any {
				return []any{
					d.EventId, d.Event, d.State, d.Attempts, when(d.LastAttemptTime), when(d.NextAttemptTime), d.Skill, brief(d.LastError),
				}
			})
		})
	}
	return cmd
}
