package search

import "strings"

// Passage returns the text whose vector stands for a skill. Adding the start of
// the body doubled the cost of an import and barely changed the ranking.
// Stored vectors outlive a change here, so one needs a migration that drops them.
func Passage(name, description string) string {
	return strings.ReplaceAll(name, "-", " ") + ": " + description
}

// maxQueryPassage is about what small models read, in characters.
const maxQueryPassage = 1200

// QueryPassage returns the part of a query to embed. Of a long one it keeps
// both ends, since the request may come before or after the pasted material.
func QueryPassage(query string) string {
	runes := []rune(query)
	if len(runes) <= maxQueryPassage {
		return query
	}
	return string(runes[:maxQueryPassage/2]) + " " + string(runes[len(runes)-maxQueryPassage/4:])
}

// Calibration maps one model's cosines to the default model's, for which the
// weights and the cut were fitted. Models differ widely: some put unrelated
// texts near 0, and others near 0.75.
type Calibration struct{ unrelated, related float64 }

// reference is the default model's calibration.
var reference = Calibration{unrelated: 0.060, related: 0.479}

// RoughCalibration is that of the default model's rough vectors of queries, against its full
// vectors of passages.
var RoughCalibration = Calibration{unrelated: 0.027, related: 0.376}

var calibrationPairs = [][2]string{
	{"pull the tables out of this report.pdf", "pdf extraction: Extract text and tables from PDF files, and fill in their forms."},
	{"my pods keep restarting", "kubernetes debugging: Diagnose crashing containers, failed probes and pending pods."},
	{
		"write a message to customers about the new prices",
		"customer email: Draft announcements and newsletters in a clear, friendly voice.",
	},
	{"why is this SELECT so slow", "query tuning: Read execution plans and add indexes to speed up SQL."},
	{"plan meals for the week without meat", "meal planner: Build vegetarian menus with recipes and a shopping list."},
	{"find variants in these sequencing reads", "variant calling: Align DNA reads to a reference genome and call SNPs."},
	{"is this contract risky for us to sign", "contract review: Flag unusual clauses, liabilities and missing terms in agreements."},
	{
		"make the signup page work with screen readers",
		"accessibility audit: Check web pages against WCAG and fix labels, focus and contrast.",
	},
	{"forecast next year's cash flow", "financial model: Project revenue, costs and runway in a spreadsheet."},
	{"undo my last three commits", "git history: Rebase, revert and recover commits and branches safely."},
	{"cheap flights and a hotel in Lisbon", "trip booking: Compare fares and places to stay, and put together an itinerary."},
	{"cut the silence out of a podcast recording", "audio editing: Trim, denoise and normalise speech with ffmpeg."},
}

// CalibrationTexts returns the texts whose vectors [Calibrate] needs.
func CalibrationTexts() (queries, passages []string) {
	for _, pair := range calibrationPairs {
		queries, passages = append(queries, pair[0]), append(passages, pair[1])
	}
	return queries, passages
}

// Calibrate measures a model by its unit vectors of [CalibrationTexts].
func Calibrate(queries, passages [][]float32) Calibration {
	var c Calibration
	n := float64(len(queries))
	for i, q := range queries {
		for j, p := range passages {
			if i == j {
				c.related += cosine(q, p) / n
			} else {
				c.unrelated += cosine(q, p) / (n * (n - 1))
			}
		}
	}
	// A model that cannot read these English texts has its cosines taken as they are.
	if c.related-c.unrelated < 0.01 || c.related > 0.999 {
		return reference
	}
	return c
}

// cosine keeps four sums, which the processor can add to at once.
func cosine(a, b []float32) float64 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for k := range min(len(a), len(b)) {
		s0 += a[k] * b[k]
	}
	return float64(s0 + s1 + s2 + s3)
}

// Compare returns the similarity of two of the model's vectors.
func (c Calibration) Compare(a, b []float32) float64 { return c.Similarity(cosine(a, b)) }

// Caution returns the [Request.Caution] that was fitted for a model, or else 0.
func Caution(model string) float64 {
	return map[string]float64{"paraphrase-multilingual-MiniLM-L12-v2": 0.3}[model]
}

// Similarity puts one of the model's cosines on the common scale. Past the mean
// of related texts the line bends, so that equal texts come to 1 in any model.
func (c Calibration) Similarity(cosine float64) float64 {
	if cosine > c.related {
		return reference.related + (1-reference.related)*(cosine-c.related)/(1-c.related)
	}
	return reference.related - (reference.related-reference.unrelated)*(c.related-cosine)/(c.related-c.unrelated)
}
