package functions

import (
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

func comparePatterns(o *oracle) {
	subjects := append(list("|a|abc|ABC|abcd|aab ab|a.c|a%c|é|É|\u212a|a\\|<b>x</b>|x 12-345  |a]|photo.jpg"), "a\nb", "a\vb", "a\bb")
	two, three := kinds(types.Text, types.Text), kinds(types.Text, types.Text, types.Text)

	likes := list(`|%|_|a%|%c|%b%|a_c|a\%c|%a%b|%_%_|__|é|É|%é|a\|%\|a\\|%%a|%_\|%\%_|_%c|k|a#%c|a##|#`)
	for _, name := range []string{"~~", "~~*"} {
		o.compareByName(name, two, cross(subjects, likes))
	}
	similar := append(likes, `(a|b)+`, `[a_%]*`, `[]%]_`, `[^]a]%`, `[[:alpha:]_]%`, `a#"b#"c`, `#"#"#"`, `^a.c$`, `[\]`)
	for _, name := range []string{"like_escape", "similar_to_escape"} {
		o.compareByName(name, two, cross(similar, list(`|#|\|é|ab`)))
	}

	regexps := strings.Fields(`a ^a c$ ^$ a.c a.b a\.c b* \s*$ (a)(b)? a|ab|abc (a|ab)(c|bcd)? [a-c]+ [^a] []a] [a-] [[:upper:]]+
		[[:nope:]] [b-a] [a-c-e] [\d-] [\D] \d+ \d{2}-(\d{1,3}) a{2,} a{,2} a{2 a{3,2} a{256} \w+ \W \s \S+ a\bb \B \ya \Yb \Aa c\Z é k
		\x61 \u00e9 (?i)abc (?n)^b (?z)a <.*?> <.*?>.* a** * ^* ( ) () [ \ \q (a)\1 a(?=b) \ma (?:ab)+ (a*)* (a+)+b \.(jpg|png)$ (?P<x>a) \pL
		^(?:a.*)$ (.)(.) a{02} ***=a (a|b)*`)
	for _, name := range []string{"~", "~*", "substring"} {
		o.compareByName(name, two, cross(subjects, regexps))
	}
	o.compareByName("regexp_replace", three, cross(subjects, regexps, list(`[\2\1]`)))
	o.compareByName("regexp_replace", append(three, types.Text), cross(subjects, regexps, list(`<\&\\\x>`), list("g|gin|q|p|w")))

	subjects, regexps = list("|abc|aab ab|é日é aé"), list(`a|b*|^a|é|(a)(b)?|\ya|$|.|<.*?>.*|(a*)*`)
	starts, counts, groups := list("1|2|4|5"), list("1|2"), list("0|1|2")
	s, n := types.Text, types.Int4
	o.compareByName("regexp_count", kinds(s, s, n), cross(subjects, regexps, starts))
	o.compareByName("regexp_substr", kinds(s, s, n, n, s, n), cross(subjects, regexps, starts, counts, list("i"), groups))
	o.compareByName("regexp_instr", kinds(s, s, n, n, n, s, n), cross(subjects, regexps, starts[:2], counts, groups[:2], list(""), groups))
	o.compareByName("regexp_replace", kinds(s, s, s, n, n, s), cross(subjects, regexps, list(`<\&>`), starts, groups, list("g")))
}
