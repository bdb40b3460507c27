package files

import "sync"

// notice says that something happened at a path.
type notice struct {
	writer    writer
	directory bool
	// created says that all that happened is that a directory was made.
	created bool
}

// notifier is the operating system's means of watching directories.
type notifier interface {
	// watch may fail silently, since polling finds what notifications miss.
	watch(directory string)
	close()
}

// watcher gathers notices until the source takes them.
type watcher struct {
	// notifier is nil if there is only polling.
	notifier notifier
	ready    chan struct{}

	mu      sync.Mutex
	notices map[string]notice
	lost    bool
}

func newWatcher(notified bool) *watcher {
	w := &watcher{ready: make(chan struct{}, 1), notices: map[string]notice{}}
	if notified {
		w.notifier = startNotifier(w)
	}
	return w
}

func (w *watcher) watch(directory string) {
	if w.notifier != nil {
		w.notifier.watch(directory)
	}
}

func (w *watcher) close() {
	if w.notifier != nil {
		w.notifier.close()
	}
}

// post adds a notice. An empty path says that some were lost.
func (w *watcher) post(path string, n notice) {
	const mostNotices = 1 << 16
	w.mu.Lock()
	if path == "" || len(w.notices) >= mostNotices {
		w.lost = true
	} else {
		earlier, repeated := w.notices[path]
		n.directory, n.created = n.directory || earlier.directory, n.created && !repeated
		w.notices[path] = n
	}
	w.mu.Unlock()
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

func (w *watcher) take() (notices map[string]notice, lost bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	notices, lost = w.notices, w.lost
	w.notices, w.lost = map[string]notice{}, false
	return notices, lost
}
