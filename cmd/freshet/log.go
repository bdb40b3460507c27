package main

import (
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// logFlags are --log-format and --log-level.
type logFlags struct {
	format logFormat
	level  logLevel
}

func (f *logFlags) register(flags *pflag.FlagSet, level slog.Level) {
	f.format, f.level = textLog, logLevel(level)
	flags.Var(&f.format, "log-format", "`format` of the log on standard error: text or json")
	flags.Var(&f.level, "log-level", "least `level` to log: debug, info, warn or error")
}

func (f logFlags) logger() *slog.Logger {
	if f.format == jsonLog {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(f.level)}))
	}
	return newLogger(slog.Level(f.level))
}

func newLogger(least slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: least}))
}

type logFormat string

const (
	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

func (f *logFormat) Type() string   { return "format" }
func (f *logFormat) String() string { return string(*f) }

func (f *logFormat) Set(text string) error {
	if *f = logFormat(strings.ToLower(text)); *f != textLog && *f != jsonLog {
		return errors.New("it must be text or json")
	}
	return nil
}

type logLevel slog.Level

func (l *logLevel) Type() string   { return "level" }
func (l *logLevel) String() string { return strings.ToLower(slog.Level(*l).String()) }

func (l *logLevel) Set(text string) error {
	if (*slog.Level)(l).UnmarshalText([]byte(text)) != nil {
		return errors.New("it must be debug, info, warn or error")
	}
	return nil
}
