package skill

import "strings"

// Actions returns every action that a namespace's audit log can hold.
func Actions() []string {
	return []string{
		"binding.create", "binding.delete", "change.approve", "change.reject", "change.supersede", "check.failed", "check.passed",
		"finding.waive", "namespace.create", "namespace.delete", "namespace.update", "policy.update",
		"principal.sign-out", "registry.restore",
		"revision.alias", "revision.approve", "revision.bar", "revision.delete", "revision.describe", "revision.purge",
		"revision.quarantine", "revision.reject", "revision.release", "revision.restore", "revision.supersede", "revision.unbar",
		"revision.undelete", "revision.yank", "revision.rescan", "rescan.fail", "rescan.pass", "rescan.start",
		"set.add", "set.approve", "set.delete", "set.edit", "set.follow", "set.promote", "set.propose", "set.protect", "set.put",
		"set.reject", "set.remove", "set.rollback", "set.supersede", "set.unprotect",
		"signer.add", "signer.remove",
		"skill.create", "skill.delete", "skill.examples", "skill.free-name", "skill.propose", "skill.propose-removal",
		"skill.propose-rename", "skill.propose-restore", "skill.prune", "skill.publish", "skill.rename", "skill.rollback",
		"skill.transfer", "skill.undelete", "skill.update",
		"source.create", "source.delete", "source.fail", "source.sync", "source.update",
		"tag.delete", "tag.set", "token.create", "token.reset", "token.revoke",
		"webhook.create", "webhook.delete", "webhook.disable", "webhook.enable", "webhook.redeliver",
	}
}

// ActionsMeant returns the actions that a filter of the audit log stands for: an action, those of
// a kind such as "token", or failing that those with a verb such as "approve". Case is ignored.
func ActionsMeant(filter string) []string {
	var ofKind, withVerb []string
	filter = strings.ToLower(filter)
	for _, action := range Actions() {
		if kind, verb, _ := strings.Cut(action, "."); action == filter || kind == filter {
			ofKind = append(ofKind, action)
		} else if verb == filter || strings.HasPrefix(verb, filter+"-") {
			withVerb = append(withVerb, action)
		}
	}
	if ofKind != nil {
		return ofKind
	}
	return withVerb
}

// Urgent reports whether webhooks hear of an action ahead of their backlog. These withdraw a
// revision. Those that undo them count too, so that a second withdrawal never overtakes one.
func Urgent(action string) bool {
	switch action {
	case "revision.quarantine", "revision.bar", "revision.purge", "revision.yank", "revision.restore", "revision.unbar":
		return true
	}
	return false
}
