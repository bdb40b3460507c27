package testserver

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy forwards TCP connections to a server of the same test, and can break them.
type Proxy struct {
	// Address is on 127.0.0.1.
	Address string

	mutex  sync.Mutex
	open   map[net.Conn]bool
	target string
	// flowing is held for writing while the proxy is frozen.
	flowing sync.RWMutex
}

// NewProxy forwards to an address until the test ends.
func NewProxy(tb testing.TB, target string) *Proxy {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require(tb, err)
	p := &Proxy{Address: listener.Addr().String(), open: map[net.Conn]bool{}, target: target}
	tb.Cleanup(func() {
		listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client)
		}
	}()
	return p
}

func (p *Proxy) forward(client net.Conn) {
	p.mutex.Lock()
	target := p.target
	p.mutex.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	go p.copy(client, server)
	p.copy(server, client)
}

func (p *Proxy) copy(to, from net.Conn) {
	p.mutex.Lock()
	p.open[from] = true
	p.mutex.Unlock()
	_, _ = io.Copy(gated{to, &p.flowing}, from) // However it ends, so does the connection.
	to.Close()
	from.Close()
	p.mutex.Lock()
	delete(p.open, from)
	p.mutex.Unlock()
}

type gated struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gated) Write(data []byte) (int, error) {
	g.gate.RLock()
	g.gate.RUnlock() //nolint:staticcheck // It only waits for the gate to open.
	return g.to.Write(data)
}

// Cut closes every connection, with whatever is on its way. New ones are taken.
func (p *Proxy) Cut() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for conn := range p.open {
		conn.Close()
	}
}

// Freeze lets no byte through, and closes nothing, until thaw is called.
func (p *Proxy) Freeze() (thaw func()) {
	p.flowing.Lock()
	return sync.OnceFunc(p.flowing.Unlock)
}

// Redirect has new connections go to another server of the same test.
func (p *Proxy) Redirect(target string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.target = target
}
