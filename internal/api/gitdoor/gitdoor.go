// Package gitdoor serves each set as a read-only git repository, laid out as a plugin
// marketplace, over git's smart HTTP protocol (version 0, which every client speaks).
//
// No repository is stored. Its commits are worked out from the set for each request,
// from nothing but what the database holds, so every replica gives the same ones, and
// a withdrawn member is in none of them.
//
// Start at [Mount]. repository.go builds the commits, and pack.go sends them.
package gitdoor

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/sets"
)

const (
	service      = "git-upload-pack"
	branch       = "refs/heads/main"
	capabilities = "multi_ack_detailed shallow no-progress allow-reachable-sha1-in-want symref=HEAD:" + branch + " agent=skillreg"
	// maxRequestBytes is enough for a client to name about 20,000 commits.
	maxRequestBytes = 1 << 20
)

type door struct {
	sets    *sets.Service
	folders *folderCache
}

// Mount serves /git/{scope}.git.
func Mount(e *edge.Edge, sv *sets.Service) {
	d := &door{sets: sv, folders: newFolderCache()}
	handle := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		e.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The token is the password of Basic authentication or, if there is no password,
			// the user name.
			if user, password, given := r.BasicAuth(); given && password != "" {
				edge.UseToken(r.Context(), access.Secret(password))
			} else if given {
				edge.UseToken(r.Context(), access.Secret(user))
			}
			if err := serve(w, r); err != nil {
				refuse(w, r, err)
			}
		}))
	}
	handle("GET /git/{repository}/info/refs", d.advertise)
	handle("POST /git/{repository}/"+service, d.upload)
}

// refuse answers in plain text, which git shows to its user. Git sends credentials only after
// a 401, so a caller without any gets a 401 for whatever it may not see.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	st := edge.Status(r.Context(), err)
	code := edge.HTTPStatus(w.Header(), st)
	anonymous := edge.Caller(r.Context()).Token == ""
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Reason == "NAMESPACE_NOT_FOUND" && anonymous {
		code = http.StatusUnauthorized
	}
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="skillreg"`)
	}
	http.Error(w, st.Message(), code)
}

func (d *door) open(r *http.Request) (*repository, error) {
	lineage, err := d.sets.Lineage(r.Context(), edge.Caller(r.Context()), strings.TrimSuffix(r.PathValue("repository"), ".git"))
	if err != nil {
		return nil, err
	}
	return newRepository(r.Context(), lineage, d.folders)
}

func (d *door) advertise(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Get("service") != service {
		return fault.Errorf(fault.ErrDenied,
			"this repository is a set: it can be cloned and fetched over smart HTTP, and is changed with skillctl set")
	}
	repo, err := d.open(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
	tip := repo.commits[len(repo.commits)-1].id.String()
	// A write fails only if the client has gone.
	_ = pktline.NewEncoder(w).EncodeString("# service="+service+"\n", pktline.FlushString,
		tip+" HEAD\x00"+capabilities+"\n", tip+" "+branch+"\n", pktline.FlushString)
	return nil
}

func (d *door) upload(w http.ResponseWriter, r *http.Request) (err error) {
	edge.AllowStream(r.Context())
	repo, err := d.open(r)
	if err != nil {
		return err
	}
	var body io.Reader = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return fault.Errorf(fault.ErrInvalid, "the request is not gzip: %v", err)
		}
	}
	f, err := readFetch(io.LimitReader(body, maxRequestBytes), repo)
	if err != nil {
		return err
	}
	var p *pack
	if f.done {
		if p, err = f.pack(r.Context(), repo); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/x-"+service+"-result")
	if err = pktline.NewEncoder(w).EncodeString(f.answer(repo)...); err == nil && p != nil {
		if err = p.write(r.Context(), w); err == nil {
			repo.lineage.Installed(repo.commits[f.want].version)
		}
	}
	if err != nil { // It is too late for a status. Git finds the pack cut short.
		edge.Status(r.Context(), err)
		panic(http.ErrAbortHandler)
	}
	return nil
}
