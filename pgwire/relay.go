package pgwire

import (
	"fmt"
	"net"
	"syscall"
)

// Encoding implements engine.Relayed. TLS cannot be written without waiting, and the
// first row of a binary COPY differs from the others.
func (r *results) Encoding() string {
	if _, plain := r.socket.(*net.TCPConn); !plain || r.copiesBinary {
		return ""
	}
	return fmt.Sprintf("%v %#v %s", r.binary, r.copy, r.session.Zone())
}

// Capture implements engine.Relayed.
func (r *results) Capture(give func() error) ([]byte, error) {
	own := r.out
	r.out, r.capturing = nil, true
	defer func() { r.out, r.capturing = own, false }()
	err := give()
	return r.out, err
}

// TrySend implements engine.Relayed.
func (r *results) TrySend(encoded []byte) bool {
	sent := 0
	// Any error here is met again by Flush.
	if raw, err := r.socket.(*net.TCPConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { sent, _ = syscall.Write(int(fd), encoded) })
	}
	r.out = append(r.out, encoded[max(sent, 0):]...)
	return len(r.out) == 0
}
