package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
	"google.golang.org/grpc/codes"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestReviewersAreAskedWhyAndLoseNoTyping(t *testing.T) {
	const notes, held = "/ui/skills/team/notes", "Refund up to 50 euros with the key AKIA" + "Q7RZ3XW5LM2NB6TY."
	tm := rt.NewTeam(t)
	// Back then loads the page again, as it does whenever the browser has dropped it from memory.
	ann := newBrowser(t, tm.Server, chromedp.Flag("disable-back-forward-cache", true))
	ann.open("/ui/signin")
	ann.signIn(tm.Token(t, "ann", "team", skill.Maintainer), "ann")

	tm.PublishNotes(tm.AsProposer, held)
	ann.open(notes + "@1/diff")
	ann.typeInto("[name=comment]", "Reads well.")
	ann.click("[value=approve]")
	ann.sees("#review .mistake", "say why they are acceptable")
	ann.holds("comment", "Reads well.")
	tm.Load(tm.AsReader, "notes").Fails(t, codes.NotFound, "")
	ann.typeInto("[name=reason]", "A revoked key.")
	ann.click("[value=approve]")
	tm.Serves("notes", held)
	ann.open(notes + "@1/checks")
	ann.sees("#findings", "Waived by ann")
	ann.sees("#findings", "A revoked key.")

	// Ann loses a race to an approval, which takes the form away.
	tm.PublishNotes(tm.AsProposer, "Refund up to 50 euros.")
	ann.open(notes + "@2/diff")
	ann.typeInto("[name=comment]", "Too <b>generous</b>.")
	ann.click("nav.tabs a[href$='/files']")
	ann.eval("history.back()")
	rt.Eventually(t, "the earlier page", func() bool {
		return ann.eval(`document.readyState + !!document.querySelector("#review")`) == "completetrue"
	})
	ann.holds("comment", "Too <b>generous</b>.")
	tm.Review(tm.AsMaintainer, "2", "approve").OK(t)
	ann.click("[value=reject]")
	ann.sees("#conflict", "maintainer")
	ann.sees("#written", "Too <b>generous</b>.")

	// She loses another to a rejection, which her approval must not undo until she has seen it.
	tm.PublishNotes(tm.AsProposer, "Refund up to <i>500</i> euros.")
	ann.open(notes + "@3/diff")
	ann.has(`document.querySelector(".diff del").textContent`, "50")
	ann.has(`document.querySelector(".diff ins").textContent`, "<i>500</i>")
	ann.has(`[".diff del", ".diff ins"].map(s => getComputedStyle(document.querySelector(s)).textDecorationLine)`, "line-through,underline")
	ann.typeInto("[name=comment]", "Finance agreed.")
	tm.Review(tm.AsMaintainer, "3", "reject").OK(t)
	ann.click("[value=approve]")
	ann.holds("comment", "Finance agreed.")
	ann.sees("#afterwards", "would get revision 3")
	tm.Serves("notes", "Refund up to 50 euros.")
	ann.sees("[value=approve]", "Overrule and approve")
	ann.click("[value=approve]")
	tm.Serves("notes", "Refund up to <i>500</i> euros.")
}
