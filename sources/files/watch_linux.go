package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// inotify is used directly because it tells when a writer closes a file.
type inotify struct {
	fd     int
	events *os.File
	done   chan struct{}

	mu          sync.Mutex
	directories map[int32]string
}

func startNotifier(w *watcher) notifier {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	n := &inotify{fd: fd, events: os.NewFile(uintptr(fd), "inotify"), done: make(chan struct{}), directories: map[int32]string{}}
	go n.relay(w)
	return n
}

func (n *inotify) watch(directory string) {
	const events = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_MOVE | unix.IN_DELETE |
		unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	n.mu.Lock()
	defer n.mu.Unlock()
	if id, err := unix.InotifyAddWatch(n.fd, directory, events); err == nil {
		n.directories[int32(id)] = directory
	}
}

func (n *inotify) close() {
	n.events.Close()
	<-n.done
}

func (n *inotify) relay(w *watcher) {
	defer close(n.done)
	buffer := make([]byte, 64<<10)
	for {
		length, err := n.events.Read(buffer)
		if err != nil {
			return
		}
		for events := buffer[:length]; len(events) >= unix.SizeofInotifyEvent; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			n.deliver(w, id, mask, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
			events = events[end:]
		}
	}
}

func (n *inotify) deliver(w *watcher, id int32, mask uint32, name string) {
	n.mu.Lock()
	directory, known := n.directories[id]
	if mask&unix.IN_IGNORED != 0 {
		delete(n.directories, id)
	}
	n.mu.Unlock()
	switch path := filepath.Join(directory, name); {
	case !known:
		w.post("", notice{})
	case name == "" || mask&unix.IN_ISDIR != 0:
		w.post(path, notice{directory: true, created: mask&unix.IN_CREATE != 0})
	case mask&unix.IN_MODIFY != 0:
		w.post(path, notice{writer: writerOpen})
	case mask&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
		w.post(path, notice{writer: writerClosed})
	default:
		w.post(path, notice{})
	}
}

const zfsMagic = 0x2fc12fc1

// probeWriter asks for a read lease, which the kernel refuses exactly while the
// file is open for writing, and gives it straight back. That needs a local file
// system, and the file's owner or root.
func probeWriter(f *os.File) writer {
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil {
		return writerUnknown
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
	default:
		return writerUnknown
	}
	switch _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); {
	case errors.Is(err, unix.EAGAIN):
		return writerOpen
	case err != nil:
		return writerUnknown
	}
	// If this fails, closing the file ends the lease.
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return writerClosed
}
