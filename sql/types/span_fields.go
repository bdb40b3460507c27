package types

// The bits by which PostgreSQL's type modifier names the fields of an interval.
const (
	monthField  = 1 << 1
	yearField   = 1 << 2
	dayField    = 1 << 3
	hourField   = 1 << 10
	minuteField = 1 << 11
	secondField = 1 << 12

	// AllIntervalFields is the mask of an interval that is not restricted.
	AllIntervalFields = 0x7fff
	// NoPrecision is the Precision of an interval that has only its fields restricted.
	NoPrecision = 0xffff
)

// spanFields has the spelling and the last unit of each restriction, by the
// mask that an interval type has in its Scale.
var spanFields = map[int32]struct {
	spelling string
	last     Unit
}{
	0:                                  {"", Second},
	yearField:                          {" year", Year},
	monthField:                         {" month", Month},
	yearField | monthField:             {" year to month", Month},
	dayField:                           {" day", Day},
	hourField:                          {" hour", Hour},
	dayField | hourField:               {" day to hour", Hour},
	minuteField:                        {" minute", Minute},
	hourField | minuteField:            {" hour to minute", Minute},
	dayField | hourField | minuteField: {" day to minute", Minute},
	secondField:                        {" second", Second},
	minuteField | secondField:          {" minute to second", Second},

	hourField | minuteField | secondField:            {" hour to second", Second},
	dayField | hourField | minuteField | secondField: {" day to second", Second},
}

// cutSpan drops what is finer than the last of the type's fields.
func (t Type) cutSpan(s Span) Span {
	switch last := spanFields[t.Scale].last; last {
	case Year, Month:
		return Span{Months: s.Months - s.Months%int32(last.Length())}
	case Day:
		s.Micros = 0
	case Hour, Minute:
		s.Micros -= s.Micros % last.Length()
	}
	return s
}
