//go:build !linux

package storage

import "github.com/cockroachdb/pebble/v2/vfs"

func startWriteBack(vfs.File, int64, int64) {}
