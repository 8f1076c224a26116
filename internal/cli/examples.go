package cli

import (
	"slices"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

const packageExamplesHelp = `.

This leaves alone the requests in the package's example-requests.txt. To change
those, edit that file and publish again.`

func (a *app) examplesCommand() *cobra.Command {
	return group("examples", "Teach search the requests that a skill answers",
		a.listExamplesCommand(), a.addExamplesCommand(), a.setExamplesCommand(), a.removeExamplesCommand())
}

func (a *app) showExamples(e *pb.Examples) {
	var rows [][]any
	for _, request := range e.Requests {
		rows = append(rows, []any{"skill", request})
	}
	for _, request := range e.PackageRequests {
		rows = append(rows, []any{"package", request})
	}
	if len(rows) == 0 {
		a.notef("The skill has no example requests.")
		return
	}
	table(a, "FROM REQUEST", rows, func(row []any) []any { return row })
}

// showTaught is like showExamples, and warns if no search finds the skill.
func (a *app) showTaught(cmd *cobra.Command, name string) func(*pb.Examples) {
	return func(e *pb.Examples) {
		a.showExamples(e)
		if serving := a.serving(cmd.Context(), &pb.GetServingRequest{Name: name}); serving != nil && serving.Revision == 0 {
			a.notef("No search finds the skill yet. %s", serving.Summary)
		}
	}
}

func (a *app) listExamplesCommand() *cobra.Command {
	cmd := a.skillCommand("list NAME", "List a skill's example requests", cobra.ExactArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(a, cmd, api.GetExamples, &pb.GetExamplesRequest{Name: args[0]}, a.showExamples)
	}
	return cmd
}

func (a *app) addExamplesCommand() *cobra.Command {
	cmd := a.skillCommand("add NAME REQUEST...", "Add example requests, each in quotes", cobra.MinimumNArgs(2))
	cmd.Example = `  skillctl examples add incident-postmortem "the site was down last night"`
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(a, cmd, api.AddExamples, &pb.AddExamplesRequest{Name: args[0], Requests: args[1:]}, a.showTaught(cmd, args[0]))
	}
	return cmd
}

func (a *app) setExamplesCommand() *cobra.Command {
	request, file, none := &pb.SetExamplesRequest{}, "", false
	cmd := a.skillCommand("set NAME [REQUEST...]", "Replace a skill's example requests", cobra.MinimumNArgs(1))
	cmd.Long = cmd.Short + packageExamplesHelp
	cmd.Flags().StringVar(&file, "file", "", "read one request from each line of this `file`, or - for stdin")
	cmd.Flags().BoolVar(&none, "none", false, "remove all of the requests")
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Name, request.Requests = args[0], args[1:]
		if file != "" {
			content, _, err := a.readUpload(file)
			if err != nil {
				return err
			}
			request.Requests = append(request.Requests, skill.RequestLines(text.Decode(content))...)
		}
		if err := skill.CheckExamples(request.Requests); err != nil {
			return err
		}
		if none == (len(request.Requests) > 0) {
			return usagef("give either the new example requests, or --none to remove them all")
		}
		return call(a, cmd, api.SetExamples, request, a.showTaught(cmd, args[0]))
	}
	return cmd
}

func (a *app) removeExamplesCommand() *cobra.Command {
	cmd := a.skillCommand("remove NAME REQUEST...", "Remove some of a skill's example requests", cobra.MinimumNArgs(2))
	cmd.Long = cmd.Short + packageExamplesHelp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		now, err := c.API().GetExamples(cmd.Context(), &pb.GetExamplesRequest{Name: args[0]})
		if err != nil {
			return err
		}
		kept := now.Requests
		for _, request := range args[1:] {
			at := slices.IndexFunc(kept, func(has string) bool { return skill.RequestKey(has) == skill.RequestKey(request) })
			if at < 0 {
				return exitf(exitNotFound, "%q is not among the skill's own example requests", request)
			}
			kept = slices.Delete(kept, at, at+1)
		}
		return call(a, cmd, api.SetExamples, &pb.SetExamplesRequest{Name: args[0], Requests: kept, Etag: now.Etag}, a.showExamples)
	}
	return cmd
}
