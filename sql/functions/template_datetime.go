package functions

import (
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// slot is the field that a pattern of a template writes from and reads into.
type slot uint8

const (
	noSlot slot = iota
	eraSlot
	centurySlot
	yearSlot
	quarterSlot
	monthSlot
	weekOfYearSlot
	weekOfMonthSlot
	julianSlot
	dayOfYearSlot
	daySlot
	weekdaySlot
	meridiemSlot
	hourSlot
	minuteSlot
	secondSlot
	secondOfDaySlot
	millisecondSlot
	microsecondSlot
	zoneHourSlot
	zoneMinuteSlot
	zoneNameSlot
	zoneOffsetSlot
	slotCount
)

// convention is a way to name days. A template that is read may use only one.
type convention uint8

const (
	gregorian convention = iota + 1
	isoWeeks
)

// datePattern is what a keyword of a date and time template stands for.
type datePattern struct {
	slot       slot
	convention convention
	// width is the number of digits or characters that the value is padded to.
	width int
	// words spell the values from 1 on, for a pattern that is not a number.
	words []string
}

var (
	monthNames  = strings.Fields("January February March April May June July August September October November December")
	dayNames    = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

	datePatterns = func() map[string]datePattern {
		patterns := map[string]datePattern{}
		add := func(keywords string, s slot, c convention, width int, words ...string) {
			for keyword := range strings.FieldsSeq(keywords) {
				patterns[keyword] = datePattern{s, c, width, words}
			}
		}
		add("FX", noSlot, 0, 0)
		add("AD BC", eraSlot, 0, 0, "AD", "BC")
		add("A.D. B.C.", eraSlot, 0, 0, "A.D.", "B.C.")
		add("CC", centurySlot, 0, 2)
		add("Y,YYY", yearSlot, gregorian, 4)
		for n := range 4 {
			add("Y"+"YYY"[:n], yearSlot, gregorian, n+1)
			add("I"+"YYY"[:n], yearSlot, isoWeeks, n+1)
		}
		add("Q", quarterSlot, 0, 1)
		add("MM", monthSlot, gregorian, 2)
		add("MONTH Month", monthSlot, gregorian, 9, monthNames...)
		add("MON Mon", monthSlot, gregorian, 0, abbreviated(monthNames)...)
		add("RM", monthSlot, gregorian, 4, romanMonths...)
		add("WW", weekOfYearSlot, gregorian, 2)
		add("IW", weekOfYearSlot, isoWeeks, 2)
		add("W", weekOfMonthSlot, gregorian, 1)
		add("J", julianSlot, 0, 1)
		add("DDD", dayOfYearSlot, gregorian, 3)
		add("IDDD", dayOfYearSlot, isoWeeks, 3)
		add("DD", daySlot, gregorian, 2)
		add("D", weekdaySlot, gregorian, 1)
		add("ID", weekdaySlot, isoWeeks, 1)
		add("DAY Day", weekdaySlot, 0, 9, dayNames...)
		add("DY Dy", weekdaySlot, 0, 0, abbreviated(dayNames)...)
		add("AM PM", meridiemSlot, 0, 0, "AM", "PM")
		add("A.M. P.M.", meridiemSlot, 0, 0, "A.M.", "P.M.")
		add("HH HH12 HH24", hourSlot, 0, 2)
		add("MI", minuteSlot, 0, 2)
		add("SS", secondSlot, 0, 2)
		add("SSSS", secondOfDaySlot, 0, 4)
		add("SSSSS", secondOfDaySlot, 0, 5)
		add("MS", millisecondSlot, 0, 3)
		add("US", microsecondSlot, 0, 6)
		for n, digit := range "123456" {
			add("FF"+string(digit), microsecondSlot, 0, n+1)
		}
		add("TZH", zoneHourSlot, 0, 2)
		add("TZM", zoneMinuteSlot, 0, 2)
		add("TZ", zoneNameSlot, 0, 0)
		add("OF", zoneOffsetSlot, 0, 2)
		return patterns
	}()

	dateModifiers = map[string]bool{"FM": true, "TM": false}
	dateSuffixes  = map[string]bool{"TH": true}
)

func abbreviated(words []string) []string {
	short := make([]string, len(words))
	for i, word := range words {
		short[i] = word[:3]
	}
	return short
}

// dateItem is a pattern of a template with its modifiers, or else one literal character.
type dateItem struct {
	datePattern
	// spelled is the keyword as written, and keyword is that in upper case.
	spelled, keyword string
	// compact is the prefix FM, translated the prefix TM, and ordinal the suffix TH or th.
	compact, translated bool
	ordinal             string

	literal string
	quoted  bool
}

func (item *dateItem) onTwelveHourClock() bool {
	return item.slot == meridiemSlot || item.slot == hourSlot && item.keyword != "HH24"
}

func parseDateTemplate(template string) ([]dateItem, error) {
	var items []dateItem
	for template != "" {
		var item dateItem
		var modifier string
		modifier, template, item.compact = cutKeyword(template, dateModifiers)
		item.translated = modifier != "" && !item.compact
		item.spelled, template, item.datePattern = cutKeyword(template, datePatterns)
		switch {
		case item.spelled != "":
			if strings.HasPrefix(template, "SP") {
				return nil, unsupportedPattern("SP")
			}
			item.keyword = strings.ToUpper(item.spelled)
			item.ordinal, template, _ = cutKeyword(template, dateSuffixes)
			items = append(items, item)
		case template != "":
			literal, rest, quoted := cutLiteral(template)
			for _, character := range literal {
				items = append(items, dateItem{literal: string(character), quoted: quoted})
			}
			template = rest
		}
	}
	return items, nil
}

func unsupportedPattern(spelled string) error {
	return sqlerr.Unsupported(`the template pattern "%s"`, spelled).WithHint("Put literal text in double quotes.")
}
