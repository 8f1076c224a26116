package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
)

func TestCalibration(t *testing.T) {
	texts, passageTexts := CalibrationTexts()
	vectors, err := embedtest.Default(t).Queries(t.Context(), append(texts, passageTexts...))
	if err != nil {
		t.Fatal(err)
	}
	own := Calibrate(vectors[:len(texts)], vectors[len(texts):])

	// A large shared component crowds a model's cosines between 0.75 and 1.
	for i, v := range vectors {
		for k := range v {
			v[k] /= 2
		}
		vectors[i] = append(v, float32(math.Sqrt(0.75)))
	}
	crowded := Calibrate(vectors[:len(texts)], vectors[len(texts):])
	for _, cosine := range []float64{0, 0.3, 0.6, 1} {
		if got := own.Similarity(cosine); math.Abs(got-cosine) > 0.02 {
			t.Errorf("the default model's cosine %v becomes %v", cosine, got)
		}
		if got := crowded.Similarity(0.75 + cosine/4); math.Abs(got-cosine) > 0.02 {
			t.Errorf("the crowded model's equal of cosine %v becomes %v", cosine, got)
		}
	}
}

func TestWhichScriptsAModelReads(t *testing.T) {
	multilingual, err := embed.Open(t.Context(), embed.Config{Model: "paraphrase-multilingual-MiniLM-L12-v2"})
	if err != nil {
		t.Fatal(err)
	}
	defer multilingual.Close()
	if multilingual.Table() != nil {
		t.Error("the multilingual model has a table, for which search is not calibrated")
	}
	for model, want := range map[embed.Embedder]bool{embedtest.Default(t): false, multilingual: true} {
		vectors := func(texts []string) [][]float32 {
			vectors, err := model.Queries(t.Context(), texts)
			if err != nil {
				t.Fatal(err)
			}
			return vectors
		}
		queries, passages := CalibrationTexts()
		landmarks := vectors(passages)
		calibration := Calibrate(vectors(queries), landmarks)
		for _, s := range scripts {
			if calibration.Reads(vectors(s.Samples), landmarks) != want {
				t.Errorf("whether %s reads %q is not %t", model.Model().Name, s.Samples[0], want)
			}
		}
	}
}

func TestClosestPairs(t *testing.T) {
	rng, signs := rand.NewChaCha8([32]byte{}), make([][]byte, 300)
	for i := range signs {
		signs[i] = make([]byte, 45)
		_, _ = rng.Read(signs[i])
	}
	copy(signs[299], signs[7])
	copy(signs[150][2:], signs[20][2:])
	pairs, err := closestPairs(t.Context(), signs, 2)
	if err != nil || len(pairs) != 2 || pairs[0] != (Pair{7, 299, 0}) || pairs[1].First != 20 || pairs[1].Second != 150 {
		t.Errorf("closestPairs = %v, %v", pairs, err)
	}
}

func TestRoughCalibration(t *testing.T) {
	model := embedtest.Default(t)
	texts, passageTexts := CalibrationTexts()
	passages, err := model.Documents(t.Context(), passageTexts)
	if err != nil {
		t.Fatal(err)
	}
	var rough [][]float32
	for _, text := range texts {
		vector, err := model.Table().Vector(t.Context(), text)
		if err != nil {
			t.Fatal(err)
		}
		rough = append(rough, vector)
	}
	measured := Calibrate(rough, passages)
	if math.Abs(measured.unrelated-RoughCalibration.unrelated) > 0.01 || math.Abs(measured.related-RoughCalibration.related) > 0.01 {
		t.Errorf("the table's calibration is %+v, but search uses %+v", measured, RoughCalibration)
	}
}
