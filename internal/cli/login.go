package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli/credential"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login [URL]", Short: "Sign in to a registry, and make it the one that skillctl uses", Args: cobra.MaximumNArgs(1),
	}
	cmd.Long = cmd.Short + `.

You confirm a code in the registry's console, with a browser on this machine or any
other. You then get an access token with the roles that you have now, for up to 30
days. To keep a token that you already have, give --token-file instead.

The token is kept in the system's keyring. Where there is none, it goes into
skillreg/logins.json in your settings folder, which only you can read. To end a login
on another machine, use skillctl token list and skillctl token revoke.`
	cmd.Example = "  skillctl login https://skills.example.com"
	noBrowser := cmd.Flags().Bool("no-browser", false, "print the address and the code, and do not open a browser")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			a.url = args[0]
		}
		logins, err := credential.Read()
		if err != nil {
			return err
		}
		var token string
		if a.tokenFile != "" {
			token, err = a.token()
		} else {
			token, err = a.signIn(cmd.Context(), !*noBrowser)
		}
		if err != nil {
			return err
		}
		c, err := a.connectAs(token)
		if err != nil {
			return err
		}
		caller, err := c.API().GetCaller(cmd.Context(), &pb.GetCallerRequest{})
		if status.Code(err) == codes.Unauthenticated && a.tokenFile == "" {
			return exitf(exitDenied, "the sign-in was declined, or its code has expired")
		} else if err != nil {
			return err
		}
		if caller.Principal == "" {
			return exitf(exitDenied, "the registry at %s did not receive the token, so you are not signed in; "+
				"check that any proxy passes on the Authorization header", a.registryURL())
		}
		place, err := logins.Save(a.registryURL(), strings.TrimSpace(token))
		if err != nil {
			return err
		}
		for _, name := range []string{"SKILLREG_URL", "SKILLREG_TOKEN"} {
			if value, set := os.LookupEnv(name); set && strings.TrimRight(value, "/") != a.registryURL() {
				a.notef("%s is set, so skillctl will use it and not this login.", name)
			}
		}
		return a.print(caller, func() {
			a.linef("Signed in to %s as %s. The token is in %s.", a.registryURL(), caller.Principal, place)
		})
	}
	return cmd
}

// signIn starts a login, waits until the user has confirmed or declined it in the console, and returns its
// secret. The secret works as a token only if they confirmed.
func (a *app) signIn(ctx context.Context, browser bool) (string, error) {
	// The token would not follow a redirect to another origin, so the sign-in must not either.
	c, err := a.newClient("", refuseOtherOrigins)
	if err != nil {
		return "", err
	}
	host, _ := os.Hostname() // The name only helps its user to know the token.
	login, err := c.API().StartLogin(ctx, &pb.StartLoginRequest{Device: text.Brief(host, skill.MaxNameLength-1)})
	if err != nil {
		return "", err
	}
	page := a.registryURL() + "/" + strings.TrimLeft(login.ConfirmPath, "/")
	a.notef("To sign in, open %s and enter the code %s", page, login.Code)
	if browser {
		openBrowser(ctx, page+"?code="+url.QueryEscape(login.Code))
	}
	// The daemon keeps a login in its database, so one outlasts a restart or a break in the network.
	for wait := time.Second; ; {
		if err := pause(ctx, wait); err != nil {
			return "", err
		}
		state, err := c.API().CheckLogin(ctx, &pb.CheckLoginRequest{Secret: login.Secret})
		switch {
		case err == nil && state.Waiting:
			wait = time.Second
		case err != nil && exitCode(err) == exitUnavailable && time.Now().Before(login.ExpireTime.AsTime()):
			if wait == time.Second {
				a.notef("The registry does not answer. Trying again until the code expires.")
			}
			wait = min(2*wait, 10*time.Second)
		default:
			return login.Secret, err
		}
	}
}

// refuseOtherOrigins is the redirect policy of a sign-in.
func refuseOtherOrigins(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme == first.Scheme && next.URL.Host == first.Host {
		return nil
	}
	prefix, _, _ := strings.Cut(next.URL.EscapedPath(), "/api/v1/")
	return exitf(exitFailed, "it redirects to %s://%s%s, where the token would not be sent; if the registry has moved there, use that URL",
		next.URL.Scheme, next.URL.Host, prefix)
}

// openBrowser opens an address in the user's browser. It does nothing on a machine without a display, where
// a browser would take over the terminal.
func openBrowser(ctx context.Context, address string) {
	command := map[string][]string{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if chosen := os.Getenv("BROWSER"); chosen != "" {
		command = []string{chosen}
	} else if command == nil && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		command = []string{"xdg-open"}
	}
	if command != nil {
		// The address has been printed, so a failure costs nothing.
		go exec.CommandContext(context.WithoutCancel(ctx), command[0], append(command[1:], address)...).Run() //nolint:errcheck // As above.
	}
}

func (a *app) logoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout", Short: "Sign out of a registry, and revoke the token that login made", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logins, err := credential.Read()
		if err != nil {
			return err
		}
		address := a.registryURL()
		if _, known := logins.Tokens[address]; !known {
			return exitf(exitNotFound, "there is no login to %s", address)
		}
		token, err := logins.Token(address)
		if err == nil {
			err = a.endLogin(cmd.Context(), token)
		}
		if err != nil && status.Code(err) != codes.Unauthenticated {
			a.notef("The token could not be revoked (%v); revoke it in the console.", err)
		}
		if err := logins.Forget(address); err != nil {
			return err
		}
		return a.print(map[string]string{"registry": address}, func() { a.linef("Signed out of %s.", address) })
	}
	return cmd
}

// endLogin revokes a token that a login made. It leaves alone one that was given with --token-file, which
// may be in use elsewhere.
func (a *app) endLogin(ctx context.Context, token string) error {
	c, err := a.connectAs(token)
	if err != nil {
		return err
	}
	caller, err := c.API().GetCaller(ctx, &pb.GetCallerRequest{})
	if err == nil && caller.LoginTokenId != "" {
		_, err = c.API().RevokeToken(ctx, &pb.RevokeTokenRequest{Id: caller.LoginTokenId})
	}
	return err
}

func (a *app) gitCredentialCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "git-credential get", Short: "Give git your token, for a set's repository", Args: cobra.ExactArgs(1)}
	cmd.Example = "  git config --global credential.https://skills.example.com.helper '!skillctl git-credential'"
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		asked := map[string]string{}
		for lines := bufio.NewScanner(io.LimitReader(a.stdin, 1<<20)); lines.Scan() && lines.Text() != ""; {
			key, value, _ := strings.Cut(lines.Text(), "=")
			asked[key] = value
		}
		// Git also calls a helper to store or erase credentials, and for other hosts. Those calls get no answer.
		own, err := url.Parse(a.registryURL())
		if err != nil || args[0] != "get" || asked["protocol"] != own.Scheme || !strings.EqualFold(asked["host"], own.Host) {
			return nil
		}
		token, err := a.token()
		if token = strings.TrimSpace(token); token != "" {
			a.write("username=token\n")
			a.linef("password=%s", token)
		}
		return err
	}
	return cmd
}
