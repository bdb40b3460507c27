package functions

import (
	"math/rand/v2"
	"strconv"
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
	o.compareByName("substring", three, cross(subjects, append(similar, `%#"b_#"%`, `%#"[0-9]+#"%`), list("#")))
	for _, name := range []string{"like_escape", "similar_to_escape"} {
		o.compareByName(name, two, cross(similar, list(`|#|\|é|ab`)))
	}

	regexps := strings.Fields(`a ^a c$ ^$ a.c a.b a\.c b* \s*$ (a)(b)? a|ab|abc (a|ab)(c|bcd)? [a-c]+ [^a] []a] [a-] [[:upper:]]+
		[[:nope:]] [b-a] [a-c-e] [\d-] [\D] \d+ \d{2}-(\d{1,3}) a{2,} a{,2} a{2 a{3,2} a{256} \w+ \W \s \S+ a\bb \B \ya \Yb \Aa c\Z é k
		\x61 \u00e9 (?i)abc (?n)^b (?z)a <.*?> <.*?>.* a** * ^* ( ) () [ \ \q (a)\1 a(?=b) \ma (?:ab)+ (a*)* (a+)+b \.(jpg|png)$ (?P<x>a) \pL
		^(?:a.*)$ (.)(.) a{02} ***=a (a|b)* ***:a ***a b\M [[:<:]]b (?<=a)b (?<!a)b a(?!b) (?=a)* (?=(a))\1 \1 (a\1) (?i)(a)\1 (?x)a#b a(?#c)+ \141 \cH \0 \81 (?:^)*a (a){0}b`)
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

// compareRandomPatterns checks where matches and groups lie, whichever engine finds them.
func compareRandomPatterns(o *oracle) {
	const patterns, subjectsOfPattern = 1000, 6
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices string) string { all := strings.Split(choices, " "); return all[random.IntN(len(all))] }
	var rows [][]string
	for range patterns {
		closed := 0
		var branch func(depth int, captures bool) string
		branch = func(depth int, captures bool) (source string) {
			for range 1 + random.IntN(3) {
				switch n := random.IntN(20); {
				case n == 0:
					source += pick(`^ $ \y \m \M |`)
					continue
				case n == 1 && depth > 0:
					source += pick("(?= (?! (?<= (?<!") + branch(0, false) + ")"
					continue
				case n == 2 && closed > 0 && captures:
					source += `\` + strconv.Itoa(1+random.IntN(min(closed, 9)))
				case n < 10 && depth > 0:
					open := pick("( ( (?:")
					source += open + branch(depth-1, captures) + []string{"", "", "|" + branch(0, false)}[random.IntN(3)] + ")"
					closed += int(bit(open == "("))
				default:
					source += pick(`a a b . [ab] \W`)
				}
				source += pick("     * + ? *? +? ?? {2} {1,2} {0,2}? {1,1}?")
			}
			return source
		}
		source := branch(2, true)
		for range subjectsOfPattern {
			subject := ""
			for range random.IntN(8) {
				subject += pick("a a a b b é")
			}
			rows = append(rows, []string{subject, source, `<\&|\1|\2|\3>`, "g"})
		}
	}
	s := types.Text
	o.compareByName("regexp_replace", kinds(s, s, s, s), rows)
	for i, row := range rows {
		rows[i] = row[:2]
	}
	o.compareByName("regexp_match", kinds(s, s), rows)
}
