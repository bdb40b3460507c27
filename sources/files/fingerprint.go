package files

import (
	"github.com/zeebo/xxh3"
)

const (
	blockBytes = 64 << 10
	// sampledBytes is the length beyond which an append is told from an edit by a sample.
	sampledBytes = 4 << 20
)

// fingerprint stands for the first Length bytes of a file. It is stored on disk.
type fingerprint struct {
	Length int64 `json:"length"`
	// Hash is the sum, over the blocks i from 0, of 2i+1 times the block's XXH3.
	// So it can be continued from its last block alone.
	Hash uint64 `json:"hash"`
	// Sample is the XXH3 of a few places, if Length is above sampledBytes.
	Sample uint64 `json:"sample,omitempty"`
}

// hasher computes a fingerprint's Hash.
type hasher struct {
	length int64
	// blocks is the sum of the whole blocks, and last has the rest.
	blocks uint64
	last   xxh3.Hasher
}

func (h *hasher) reset(length int64) {
	h.length, h.blocks = length, 0
	h.last.Reset()
}

func (h *hasher) weight() uint64 { return 2*uint64(h.length/blockBytes) + 1 }

func (h *hasher) write(p []byte) {
	for len(p) > 0 {
		room := blockBytes - int(h.length%blockBytes)
		part := p[:min(room, len(p))]
		if len(part) == blockBytes {
			h.blocks += h.weight() * xxh3.Hash(part)
		} else if _, _ = h.last.Write(part); len(part) == room { // It never fails.
			h.blocks += h.weight() * h.last.Sum64()
			h.last.Reset()
		}
		h.length, p = h.length+int64(len(part)), p[len(part):]
	}
}

func (h *hasher) sum() uint64 {
	if h.length%blockBytes == 0 {
		return h.blocks
	}
	return h.blocks + h.weight()*h.last.Sum64()
}

// hashUpTo reads what lies between the hashed bytes and an offset.
func (v *version) hashUpTo(offset int64) error {
	if offset <= v.hasher.length {
		return nil
	}
	buffer := make([]byte, min(offset-v.hasher.length, 4*blockBytes))
	for v.hasher.length < offset {
		part := buffer[:min(int64(len(buffer))-v.hasher.length%blockBytes%int64(len(buffer)), offset-v.hasher.length)]
		if err := v.readFull(part, v.hasher.length); err != nil {
			return err
		}
		v.hasher.write(part)
	}
	return nil
}

// sample hashes the start, the end and some places between of the first length bytes.
func (v *version) sample(length int64) (uint64, error) {
	const places, width = 16, 2 << 10
	if length <= sampledBytes {
		return 0, nil
	}
	buffer := make([]byte, places*width)
	for i := range int64(places) {
		if err := v.readFull(buffer[i*width:][:width], (length-width)*i/(places-1)); err != nil {
			return 0, err
		}
	}
	return xxh3.Hash(buffer), nil
}

// fingerprint returns that of what has been read.
func (v *version) fingerprint() (f fingerprint, err error) {
	v.hashing.Lock()
	defer v.hashing.Unlock()
	f = fingerprint{Length: v.hasher.length, Hash: v.hasher.sum()}
	f.Sample, err = v.sample(f.Length)
	return f, err
}

// beginsWith reports whether the file begins with the bytes of a fingerprint,
// which then count as read. Otherwise none do.
func (v *version) beginsWith(f fingerprint) (bool, error) {
	if v.hasher.reset(0); f.Length == 0 || f.Length > v.stamp.Size {
		return f.Length == 0, nil
	}
	if err := v.hashUpTo(f.Length); err != nil || v.hasher.sum() == f.Hash {
		return err == nil, err
	}
	v.hasher.reset(0)
	return false, nil
}

// seemsToBeginWith is beginsWith at the cost of the sample and one block. It sees
// any edit that moves bytes, but not every one that overwrites some. The hash that
// it continues is then not the file's, so a later beginsWith finds the edit.
func (v *version) seemsToBeginWith(f fingerprint) (bool, error) {
	if v.hasher.reset(0); f.Length > v.stamp.Size {
		return false, nil
	}
	if sample, err := v.sample(f.Length); err != nil || sample != f.Sample {
		return false, err
	}
	v.hasher.reset(f.Length - f.Length%blockBytes)
	err := v.hashUpTo(f.Length)
	v.hasher.blocks = f.Hash - v.hasher.sum()
	return err == nil, err
}
