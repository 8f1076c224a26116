package console

import (
	"github.com/skillreg/skillreg/internal/api/setreport"
	"github.com/skillreg/skillreg/internal/registry/sets"
)

func (c *console) setReportPage(r *request) error {
	namespace, ref := r.namespace(), r.http.PathValue("name")
	report, err := c.Sets.Report(r.ctx, r.caller, namespace, ref, r.Query("at"), r.listPage(0))
	if faultyField(err) != "" {
		report, err = &sets.Report{Namespace: namespace, Name: r.setName()}, r.mistaken(faultyField(err), err)
	}
	if err != nil {
		return err
	}
	path := setURL(namespace, ref) + "/report"
	return r.render("set-report", "Report on "+namespace+"."+ref, struct {
		*sets.Report
		SetURL, URL string
		Pager       pager
	}{report, setURL(namespace, report.Name), path, r.pager(path, report.Next)})
}

func (c *console) downloadSetReport(r *request) error {
	return setreport.ServeCycloneDX(r.w, r.http.WithContext(r.ctx), c.api)
}
