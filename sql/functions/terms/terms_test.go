package terms

import (
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

func termsOf(name, text string) (terms []string) {
	language, _ := LanguageOf(name)
	language.Each([]byte(text), func(term []byte) { terms = append(terms, string(term)) })
	return terms
}

// Indexes that are already stored hold these terms.
func TestTermsStayAsTheyAre(t *testing.T) {
	var group sync.WaitGroup
	for _, test := range [][3]string{
		{"english", "The runners were RUNNING, generously!", "the runner were run generous"},
		{"English", "Freshet's user’s e-mail -- v1.2 3,000.50 snake_case", "freshet user e mail v1.2 3,000.50 snake_cas"},
		{"english", "ﬁles Ｆｉｌｅｓ poli\u00adcies cafe\u0301 CAFÉ 🙂 ___", "file file polici café café"},
		{"simple", "Running Straße ΟΔΟΣ οδος İstanbul", "running strasse οδοσ οδοσ istanbul"},
		{"simple", "東京都 の ﾃﾞｰﾀ、SQL文です", "東 東京 京 京都 都 の デー ータ sql 文 文で です"},
		{"simple", "กินดี 한국어 검색", "กิน นดี 한국어 검색"},
		{"simple", "a" + strings.Repeat("é", 40), "a" + strings.Repeat("é", 31)},
		{"german", "Häuser Katzen", "haus katz"},
		{"french", "continuellement chevaux", "continuel cheval"},
		{"spanish", "corriendo", "corr"},
		{"russian", "Книгами", "книг"},
		{"turkish", "KITAPLAR kitapları", "kıtap kitap"},
	} {
		group.Go(func() {
			for range 2 {
				if got := strings.Join(termsOf(test[0], test[1]), " "); got != test[2] {
					t.Errorf("%q in %s gives %q, want %q", test[1], test[0], got, test[2])
				}
			}
		})
	}
	group.Wait()
}

func TestAnUnknownLanguageIsNotFound(t *testing.T) {
	if _, ok := LanguageOf("latin"); ok {
		t.Error("latin is found")
	}
}

func FuzzTermsAreShortValidText(f *testing.F) {
	f.Add("It's 'ing' ﷺ \xff a\xc3 ـــ ال 東\u0301\u0301 ア_b ları இல்லை s ß")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range Languages() {
			for _, term := range termsOf(name, text) {
				if term == "" || len(term) > MaxBytes || !utf8.ValidString(term) {
					t.Fatalf("%q in %s has the term %q", text, name, term)
				}
			}
		}
	})
}
