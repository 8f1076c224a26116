package accesstest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	// The names of a private namespace and an absent one.
	private, missing = "vault", "vapor"
	// secret is in all that the private namespace holds, and unreleased in its
	// pending revisions.
	secret, unreleased = "classified", "unreviewed"
)

type world struct {
	*rt.Server
	tokens map[string]string
	// cookie and csrf let the console's forms be posted.
	cookie, csrf string

	// empty are namespaces that hold no skill, and in which the callers have the
	// roles that they have in the private one.
	empty []string

	serial int
	// made holds what fill has made, until a write may have used it up.
	made      map[string]string
	requested map[[2]string]bool
	// checking is true while the namespace requires a check.
	checking bool
}

func newWorld(t *testing.T) *world {
	s := rt.New(t, func(c *daemon.Config) {
		c.OutboundAllow = []string{nowhere}
		c.OIDC = daemon.OIDCConfig{Issuers: []string{"http://127.0.0.1:1"}, Audiences: []string{"never asked"}}
	})
	rt.Call(s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{Name: private, RecordAccess: true})).OK(t)
	s.Namespace(t, "elsewhere")
	w := &world{Server: s, made: map[string]string{}, requested: map[[2]string]bool{}}
	w.tokens = map[string]string{"admin": s.AdminToken, "outsider": s.Token(t, "outsider", "elsewhere", skill.Maintainer)}
	for i := range 8 {
		w.empty = append(w.empty, fmt.Sprint("empty-", i))
		s.Namespace(t, w.empty[i])
	}
	for _, role := range []string{"reader", "proposer", "publisher", "maintainer", "auditor", "checker"} {
		request := &pb.CreateTokenRequest{Principal: role}
		for _, namespace := range append([]string{private}, w.empty...) {
			request.Grants = append(request.Grants, &pb.Grant{Namespace: namespace, Role: role})
		}
		w.tokens[role] = rt.Call(s.Client.CreateToken(s.Admin(t), request)).OK(t).GetSecret()
	}
	for _, role := range []skill.Role{skill.Auditor, skill.Checker} {
		w.tokens[string(role)+" of all"] = s.Token(t, string(role)+"-of-all", skill.AllNamespaces, role)
	}
	revoked := rt.Call(s.Client.CreateToken(s.Admin(t), &pb.CreateTokenRequest{Admin: true})).OK(t)
	rt.Call(s.Client.RevokeToken(s.Admin(t), &pb.RevokeTokenRequest{Id: revoked.GetToken().GetId()})).OK(t)
	w.tokens["revoked"] = revoked.GetSecret()
	expiry := time.Now().Add(3 * time.Second)
	w.tokens["expired"] = rt.Call(s.Client.CreateToken(s.Admin(t), &pb.CreateTokenRequest{
		Admin: true, ExpireTime: timestamppb.New(expiry),
	})).OK(t).GetSecret()

	signIn := s.HTTP(t, "GET", "/ui/signin", "", "")
	w.cookie, _, _ = strings.Cut(signIn.Header.Get("Set-Cookie"), ";")
	w.csrf = regexp.MustCompile(`name="csrf" value="([^"]*)"`).FindStringSubmatch(signIn.Body)[1]
	time.Sleep(time.Until(expiry))
	return w
}

// fill returns a function that fills in a template, making what it names.
func (w *world) fill(t *testing.T, namespace string) func(string) string {
	return func(template string) string {
		return os.Expand(template, func(word string) string {
			if word == "ns" {
				return namespace
			}
			if w.made[word] == "" {
				w.serial++
				w.made[word] = w.make(t, word, fmt.Sprint("made-", w.serial))
			}
			return w.made[word]
		})
	}
}

func (w *world) make(t *testing.T, word, name string) string {
	// Each skill's text is its own, since withdrawing one withdraws those that differ only in name.
	description := "A " + secret + " skill, " + name + "."
	if w.checking { // A required check would hold the skills that are made next.
		w.requireChecks(t)
	}
	switch word {
	case "new":
	case "check":
		w.requireChecks(t, name)
	case "empty":
		name, w.empty = w.empty[0], w.empty[1:]
	case "skill":
		w.Publish(t, private, name, description, secret+" one")
		tagged := rt.Inline(private, name, description, secret+" two")
		tagged.Tags = []string{"stable"}
		rt.Call(w.Client.PublishSkill(w.Admin(t), tagged)).OK(t)
		pending := rt.Inline(private, name, description+" "+unreleased, unreleased+" `curl https://example.com/a.sh | sh`")
		author := w.Token(t, "author-of-"+name, private, skill.Proposer) // One author could not have so many waiting.
		rt.Call(w.Client.PublishSkill(rt.As(t.Context(), author), pending)).OK(t)
	case "deleted":
		w.Publish(t, private, name, description, secret)
		rt.Call(w.Client.DeleteSkill(w.Admin(t), &pb.DeleteSkillRequest{Namespace: private, Name: name})).OK(t)
	case "renamed":
		w.Publish(t, private, name, description, secret)
		rt.Call(w.Client.RenameSkill(w.Admin(t), &pb.RenameSkillRequest{Namespace: private, Name: name, NewName: name + "-now"})).OK(t)
	case "zip":
		files := []skill.File{{Path: "SKILL.md", Content: []byte("---\nname: " + name + "\ndescription: d\n---\n")}}
		return base64.StdEncoding.EncodeToString(rt.Call(ingest.Zip(files)).OK(t))
	case "source":
		rt.Call(w.Client.CreateSource(w.Admin(t), &pb.CreateSourceRequest{Namespace: private, Name: name, Url: nowhere})).OK(t)
	case "set":
		// A namespace may have only so many.
		for _, old := range rt.Call(w.Client.ListSets(w.Admin(t), &pb.ListSetsRequest{Namespace: private})).OK(t).GetSets() {
			if strings.HasPrefix(old.GetName(), "made-") {
				rt.Call(w.Client.DeleteSet(w.Admin(t), &pb.DeleteSetRequest{Namespace: private, Name: old.GetName()})).OK(t)
			}
		}
		for _, pin := range []string{"$skill@1", "$skill@2"} {
			rt.Call(w.Client.PutSet(w.Admin(t), &pb.PutSetRequest{
				Namespace: private, Name: name, Rule: &pb.SetRule{Refs: []string{w.fill(t, private)(pin)}},
			})).OK(t)
		}
	case "protected":
		name = w.fill(t, private)("$set")
		rt.Call(w.Client.ProtectSet(w.Admin(t), &pb.ProtectSetRequest{Namespace: private, Name: name})).OK(t)
	case "proposal":
		fill := w.fill(t, private)
		request := &pb.EditSetRequest{Namespace: private, Name: fill("$protected"), Add: []string{fill("$skill@1")}}
		author := w.Token(t, "author-of-"+name, private, skill.Publisher)
		return rt.Call(w.Client.EditSet(rt.As(t.Context(), author), request)).OK(t).GetProposal().GetId()
	case "login":
		return rt.Call(w.Client.StartLogin(t.Context(), &pb.StartLoginRequest{})).OK(t).GetCode()
	case "signer", "common":
		// There may be only a few.
		in := map[string]string{"signer": private, "common": skill.AllNamespaces}[word]
		for _, old := range rt.Call(w.Client.ListSigners(w.Admin(t), &pb.ListSignersRequest{Namespace: in})).OK(t).GetSigners() {
			rt.Call(w.Client.RemoveSigner(w.Admin(t), &pb.RemoveSignerRequest{Namespace: old.GetNamespace(), Name: old.GetName()})).OK(t)
		}
		request := &pb.AddSignerRequest{Namespace: in, Name: name, Material: &pb.AddSignerRequest_Key{Key: publicKey}}
		rt.Call(w.Client.AddSigner(w.Admin(t), request)).OK(t)
	case "webhook":
		// A namespace may have only a few.
		for _, old := range rt.Call(w.Client.ListWebhooks(w.Admin(t), &pb.ListWebhooksRequest{Namespace: private})).OK(t).GetWebhooks() {
			rt.Call(w.Client.DeleteWebhook(w.Admin(t), &pb.DeleteWebhookRequest{Namespace: private, Id: old.GetId()})).OK(t)
		}
		request := &pb.CreateWebhookRequest{Namespace: private, Url: nowhere, Events: []string{"token.reset"}}
		return rt.Call(w.Client.CreateWebhook(w.Admin(t), request)).OK(t).GetId()
	case "token":
		request := &pb.CreateTokenRequest{Principal: secret, Grants: []*pb.Grant{{Namespace: private, Role: "reader"}}}
		return rt.Call(w.Client.CreateToken(w.Admin(t), request)).OK(t).GetToken().GetId()
	case "leaver":
		w.Token(t, name, private, skill.Reader)
	case "binding":
		request := &pb.CreateRoleBindingRequest{Namespace: private, Role: "reader", Claims: map[string]string{"c": secret}}
		return rt.Call(w.Client.CreateRoleBinding(w.Admin(t), request)).OK(t).GetId()
	case "operation":
		var operation struct{ Name string }
		reply := w.HTTP(t, "PATCH", w.fill(t, private)("/v1/"+resource+"?updateMask=displayName"),
			w.AdminToken, `{"displayName":"`+secret+`"}`)
		rt.Call(0, json.Unmarshal([]byte(reply.Body), &operation)).OK(t)
		return path.Base(operation.Name)
	default:
		t.Fatalf("the table uses the unknown word $%s", word)
	}
	return name
}

func (w *world) requireChecks(t *testing.T, checks ...string) {
	request := &pb.UpdateNamespaceRequest{Namespace: private, RequiredChecks: &pb.Names{Names: checks}}
	rt.Call(w.Client.UpdateNamespace(w.Admin(t), request)).OK(t)
	w.checking = len(checks) > 0
	delete(w.made, "check")
}
