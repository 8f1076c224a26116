//go:build !v1alpha

package client

import api "google.golang.org/api/agentregistry/v1"

var newService = api.NewService

type (
	service  = api.APIService
	skill    = api.Skill
	revision = api.SkillRevision
	upload   = api.ArchiveUploadSource
	gcs      = api.GcsSource
	op       = api.Operation
	cancel   = api.CancelOperationRequest
)
