package search

import (
	"strings"
	"unicode"
)

// Script is a writing system other than Latin. A model that was not trained on
// one finds any two texts in it alike, so each is tried before it is trusted.
type Script struct {
	tables []*unicode.RangeTable
	// Samples are model-written translations of the calibration's queries numbered in sampled.
	Samples []string
}

var sampled = []int{4, 6, 8, 10}

var scripts = []*Script{
	{[]*unicode.RangeTable{unicode.Han}, []string{"安排这一周不含肉的菜单", "我们签这份合同有风险吗", "预测明年的现金流", "去里斯本的便宜机票和酒店"}},
	{[]*unicode.RangeTable{unicode.Hiragana, unicode.Katakana}, []string{
		"肉なしで一週間の献立を考えて", "この契約にサインするのは危ないですか", "来年のキャッシュフローを予測して", "リスボンへの安い航空券とホテル",
	}},
	{[]*unicode.RangeTable{unicode.Hangul}, []string{
		"고기 없는 일주일 식단을 짜 줘", "이 계약서에 서명하면 위험할까요", "내년 현금 흐름을 예측해 줘", "리스본행 저렴한 항공편과 호텔",
	}},
	{[]*unicode.RangeTable{unicode.Cyrillic}, []string{
		"составь меню на неделю без мяса", "рискованно ли нам подписывать этот договор", "спрогнозируй денежный поток на следующий год",
		"дешёвые авиабилеты и отель в Лиссабоне",
	}},
	{[]*unicode.RangeTable{unicode.Greek}, []string{
		"σχεδίασε τα γεύματα της εβδομάδας χωρίς κρέας", "είναι επικίνδυνο να υπογράψουμε αυτό το συμβόλαιο",
		"πρόβλεψε τις ταμειακές ροές του επόμενου έτους", "φθηνές πτήσεις και ξενοδοχείο στη Λισαβόνα",
	}},
	{[]*unicode.RangeTable{unicode.Arabic}, []string{
		"خطط وجبات الأسبوع بدون لحم", "هل توقيع هذا العقد خطر علينا",
		"توقع التدفق النقدي للعام القادم", "رحلات طيران رخيصة وفندق في لشبونة",
	}},
	{[]*unicode.RangeTable{unicode.Hebrew}, []string{
		"תכנן ארוחות לשבוע בלי בשר", "האם מסוכן לנו לחתום על החוזה הזה", "תחזית תזרים מזומנים לשנה הבאה", "טיסות זולות ומלון בליסבון",
	}},
	{[]*unicode.RangeTable{unicode.Thai}, []string{
		"วางแผนอาหารทั้งสัปดาห์โดยไม่มีเนื้อสัตว์", "การเซ็นสัญญานี้เสี่ยงสำหรับเราไหม",
		"คาดการณ์กระแสเงินสดของปีหน้า", "ตั๋วเครื่องบินราคาถูกและโรงแรมในลิสบอน",
	}},
	// Devanagari comes last, and stands for every script that is not listed.
	{nil, []string{
		"बिना मांस के सप्ताह भर के भोजन की योजना बनाओ", "क्या इस अनुबंध पर हस्ताक्षर करना हमारे लिए जोखिम भरा है",
		"अगले साल के नकदी प्रवाह का अनुमान लगाओ", "लिस्बन के लिए सस्ती उड़ानें और होटल",
	}},
}

// scriptOf returns nil for Latin, and for what belongs to no one script.
func scriptOf(r rune) *Script {
	if r < 0x370 || !unicode.IsLetter(r) && !unicode.IsMark(r) || unicode.In(r, unicode.Latin, unicode.Common, unicode.Inherited) {
		return nil
	}
	for _, s := range scripts {
		if unicode.In(r, s.tables...) {
			return s
		}
	}
	return scripts[len(scripts)-1]
}

// AllLatin reports whether text has no letter of another script.
func AllLatin(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return scriptOf(r) != nil })
}

// Reads reports whether a model reads a script, given its vectors of the script's
// samples and of the calibration's passages. A multilingual model matches the
// samples to their English passages. A model of that one language tells them apart.
func (c Calibration) Reads(samples, passages [][]float32) bool {
	const unrelated = 0.3
	matching, mutual := 0.0, 0.0
	for i, sample := range samples {
		matching += c.Compare(sample, passages[sampled[i]]) / float64(len(samples))
		for _, other := range samples[:i] {
			mutual = max(mutual, c.Compare(sample, other))
		}
	}
	return matching > unrelated || mutual < unrelated
}

// ReadablePart returns text without the scripts that reads turns down, or "" if no
// letter is left. partly says that a good part of the text went.
func ReadablePart(text string, reads func(*Script) bool) (part string, partly bool) {
	kept, dropped := 0, 0
	part = strings.Map(func(r rune) rune {
		if s := scriptOf(r); s != nil && !reads(s) {
			dropped++
			return ' '
		}
		if unicode.IsLetter(r) {
			kept++
		}
		return r
	}, text)
	if dropped > 0 && kept == 0 {
		return "", true
	}
	return part, dropped > kept/4
}
