package types

// parseTime reads a time of day. It may come after a date and before a zone,
// which are checked and dropped.
func parseTime(text string) (int64, error) {
	if equalsWord(trimSpace(text), "allballs") {
		return 0, nil
	}
	tokens, err := tokenise(make([]token, 0, maxTokens), text, isDatetimeKeyword)
	var d momentDecoder
	if len(tokens) == 0 || tokens[0].shape != compoundToken || len(tokens) == 1 {
		// With the date known, every number is read as part of the time.
		d.seen, d.date = dateParts, Civil{2000, 1, 1}
	}
	if err == nil {
		err = d.read(tokens)
	}
	if err == nil && (d.seen&clockPart == 0 || d.seen&(specialPart|weekdayPart) != 0) {
		err = errBadFormat
	}
	if err == nil {
		err = d.finish()
	}
	return d.clock, momentError(err, text, Time)
}
