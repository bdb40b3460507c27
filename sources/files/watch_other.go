//go:build !linux

package files

import (
	"os"

	"github.com/fsnotify/fsnotify"
)

// portableNotifier cannot tell when a writer closes a file, so saves are known
// by the quiet that follows them.
type portableNotifier struct {
	events *fsnotify.Watcher
	done   chan struct{}
}

func startNotifier(w *watcher) notifier {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil
	}
	n := &portableNotifier{events: events, done: make(chan struct{})}
	go n.relay(w)
	return n
}

func (n *portableNotifier) watch(directory string) { _ = n.events.Add(directory) }

func (n *portableNotifier) close() {
	n.events.Close()
	<-n.done
}

func (n *portableNotifier) relay(w *watcher) {
	defer close(n.done)
	for {
		select {
		case event, open := <-n.events.Events:
			if !open {
				return
			}
			info, err := os.Lstat(event.Name)
			w.post(event.Name, notice{directory: err == nil && info.IsDir()})
		case _, open := <-n.events.Errors:
			if !open {
				return
			}
			w.post("", notice{})
		}
	}
}

func probeWriter(*os.File) writer { return writerUnknown }
