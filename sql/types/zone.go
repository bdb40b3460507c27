package types

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The binary must not depend on the machine having zones.

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const maxZoneHours = 167

// abbreviations holds minutes east of UTC, with PostgreSQL's default meanings.
var abbreviations = map[string]int{
	"z": 0, "zulu": 0, "ut": 0, "utc": 0, "uct": 0, "gmt": 0, "wet": 0,
	"bst": 60, "cet": 60, "met": 60, "mez": 60, "wat": 60,
	"cest": 120, "mest": 120, "mesz": 120, "eet": 120, "sast": 120, "ist": 120,
	"eest": 180, "eat": 180, "idt": 180, "pkt": 300, "ict": 420,
	"hkt": 480, "awst": 480, "pht": 480, "myt": 480, "jst": 540, "kst": 540,
	"acst": 570, "aest": 600, "acdt": 630, "aedt": 660, "nzst": 720, "nzdt": 780,
	"brst": -120, "ndt": -150, "adt": -180, "brt": -180, "nst": -210, "ast": -240,
	"edt": -240, "est": -300, "cdt": -300, "cst": -360, "mdt": -360, "mst": -420,
	"pdt": -420, "pst": -480, "akdt": -480, "akst": -540, "hst": -600,
}

// irregularWords are the words of zone names that are not simply capitalised.
var irregularWords = strings.Fields(`US GB NZ GMT UTC UCT CET EET MET WET EST EDT CST CDT MST MDT PST PDT HST
	PRC ROC ROK SU CHAT ACT LHI NSW IN of es au McMurdo DumontDUrville DeNoronha EasterIsland BajaNorte BajaSur
	ComodRivadavia`)

var (
	namedZones sync.Map // lower-case name → *time.Location
	zoneName   = regexp.MustCompile(`^[a-z][a-z0-9_+-]*(/[a-z0-9_+-]+)*$`)
	zoneWord   = regexp.MustCompile(`[a-z]+`)
	posixZone  = regexp.MustCompile(`^(?:<[^<>]*>|[A-Za-z]*)([+-]?)(\d{1,3})(?::([0-5]?\d)(?::([0-5]?\d))?)?$`)
)

// LoadZone returns the zone for a value of the TimeZone setting: a name in any
// case, a number of hours east of UTC, or a POSIX offset such as UTC+3, which
// counts west. The zone's String loads the same zone again.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && math.Abs(hours) <= maxZoneHours {
		east := int64(hours * 3600)
		name = fmt.Sprintf("<%s>%s", appendOffset(nil, east), appendOffset(nil, -east))
	}
	return zoneByName(name)
}

// LookupZone returns the zone that AT TIME ZONE means by name. Abbreviations
// such as PST count, and a bare number is a POSIX offset.
func LookupZone(name string) (*time.Location, error) {
	if minutes, known := abbreviations[strings.ToLower(name)]; known {
		return time.FixedZone(strings.ToUpper(name), minutes*60), nil
	}
	return zoneByName(name)
}

func zoneByName(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	if zone, known := namedZones.Load(lower); known {
		return zone.(*time.Location), nil
	}
	if zoneName.MatchString(lower) && lower != "local" {
		if zone, err := time.LoadLocation(zoneWord.ReplaceAllStringFunc(lower, capitalise)); err == nil {
			namedZones.Store(strings.Clone(lower), zone)
			return zone, nil
		}
	}
	if parts := posixZone.FindStringSubmatch(name); parts != nil && accumulateDigits(0, parts[2]) <= maxZoneHours {
		west := accumulateDigits(0, parts[2])*3600 + accumulateDigits(0, parts[3])*60 + accumulateDigits(0, parts[4])
		if parts[1] == "-" {
			west = -west
		}
		return time.FixedZone(strings.ToUpper(name), int(-west)), nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name).
		WithHint("Use a name such as Europe/Paris or UTC.")
}

func capitalise(word string) string {
	for _, irregular := range irregularWords {
		if equalsWord(irregular, word) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// ZoneOffset returns the seconds that a zone is east of UTC at a finite timestamptz.
func ZoneOffset(instant int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return 0
	}
	seconds, _ := FloorDiv(instant, MicrosPerSecond)
	_, offset := time.Unix(seconds-UnixEpochMicros/MicrosPerSecond, 0).In(zone).Zone()
	return int64(offset)
}

// ToLocal returns what a zone's clocks show at a finite timestamptz.
func ToLocal(instant int64, zone *time.Location) int64 {
	return instant + ZoneOffset(instant, zone)*MicrosPerSecond
}

// FromLocal is the inverse of ToLocal. A time that the clocks skip or show
// twice is read as the later of its two possible instants, as in PostgreSQL.
func FromLocal(local int64, zone *time.Location) int64 {
	tomorrow := ZoneOffset(local+MicrosPerDay, zone)
	return local - ZoneOffset(local-tomorrow*MicrosPerSecond, zone)*MicrosPerSecond
}
