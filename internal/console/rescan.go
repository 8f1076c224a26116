package console

import (
	"github.com/skillreg/skillreg/internal/registry/rescan"
)

func rescanURL(namespace string) string { return namespaceURL(namespace) + "/rescan" }

func (c *console) rescanPage(r *request) error {
	result, err := c.Rescans.Last(r.ctx, r.caller, r.namespace(), r.listPage(0))
	if err != nil {
		return err
	}
	if result.Running {
		r.w.Header().Set("Refresh", "2")
	}
	here := rescanURL(r.namespace())
	return r.render("rescan", "Rescan", struct {
		rescan.Result
		Namespace, URL string
		Pager          pager
	}{result, r.namespace(), here, r.pager(here, result.Next)})
}

func (c *console) startRescan(r *request) error {
	if err := c.Rescans.Start(r.ctx, r.caller, r.namespace()); err != nil {
		return err
	}
	return r.redirect(rescanURL(r.namespace()), "")
}
