package simulation

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

const (
	dataDir  = "data"
	filesDir = dataDir + "/files"
)

func isLog(path string) bool      { return strings.HasSuffix(path, ".log") }
func isDataFile(path string) bool { return strings.HasPrefix(path, filesDir+"/") }

// trigger fires at an operation, after letting so many that it matches pass.
type trigger struct {
	matches func(errorfs.Op) bool
	skips   int
}

func (t *trigger) fires(op errorfs.Op) bool {
	if t.matches == nil || !t.matches(op) {
		return false
	}
	t.skips--
	return t.skips < 0
}

func anyOperation(errorfs.Op) bool { return true }

// fault fails so many operations from its trigger on.
type fault struct {
	trigger
	err   syscall.Errno
	times int
}

// killed, in place of a share of unsynced data, is a crash of the process alone. All that it wrote stays, and stays unsynced.
const killed = -1

// disk is the filesystem of one run of the engine. From its crash on every operation fails.
type disk struct {
	world  string
	memory *vfs.MemFS
	// crashed is set before the survivor is taken, so whoever finds it unset has seen only what came before the crash.
	crashed atomic.Bool
	faults  atomic.Int64
	onCrash func()

	mutex      sync.Mutex
	random     *rand.Rand
	operations int
	crash      trigger
	fault      fault
	// unsynced is the percentage of unsynced data that outlasts the crash, or killed.
	unsynced int
	// survivor is what the next run finds, and crashedIn what the engine was doing.
	survivor  *vfs.MemFS
	crashedIn activity
	// undeleted has the files whose removal was made to fail.
	undeleted []string
}

func (d *disk) set(change func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	change()
}

func (d *disk) inject(op errorfs.Op) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.operations++; !d.crashed.Load() && d.crash.fires(op) {
		d.crashDuring(activityOf(d.world, op))
	}
	switch {
	case d.crashed.Load():
		return syscall.EIO
	case d.fault.times == 0 || !d.fault.fires(op):
		return nil
	case op.Kind == errorfs.OpRemove:
		d.undeleted = append(d.undeleted, op.Path)
	}
	d.fault.times--
	d.faults.Add(1)
	return d.fault.err
}

// crashDuring is called under the mutex.
func (d *disk) crashDuring(doing activity) {
	if d.crashed.Swap(true) {
		return
	}
	defer d.onCrash()
	if d.crashedIn = doing; d.unsynced == killed {
		return
	}
	d.survivor = d.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: d.unsynced, RNG: d.random})
	// The clone undoes every unsynced removal, which a real disk need not.
	present, _ := d.memory.List(filesDir)
	cloned, _ := d.survivor.List(filesDir)
	for _, name := range cloned {
		if !slices.Contains(present, name) && d.random.IntN(100) < d.unsynced {
			_ = d.survivor.Remove(filesDir + "/" + name)
		}
	}
}

// syncClass picks syncs. It is asked once for each file that is opened, and its answer, unless nil, at each sync.
type syncClass func(path string) func() bool

// mount returns the filesystem for the engine, on which a class of syncs, unless it is nil, does nothing.
func (d *disk) mount(dropped syncClass) vfs.FS {
	return errorfs.Wrap(forgetfulFS{d.memory, dropped}, errorfs.InjectorFunc(d.inject))
}

type forgetfulFS struct {
	vfs.FS
	dropped syncClass
}

func (f forgetfulFS) wrap(path string, file vfs.File, err error) (vfs.File, error) {
	if err != nil || f.dropped == nil {
		return file, err
	}
	if drops := f.dropped(path); drops != nil {
		return forgetfulFile{file, drops}, nil
	}
	return file, nil
}

func (f forgetfulFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := f.FS.Create(path, category)
	return f.wrap(path, file, err)
}

func (f forgetfulFS) OpenDir(path string) (vfs.File, error) {
	file, err := f.FS.OpenDir(path)
	return f.wrap(path, file, err)
}

// ReuseForWrite takes two steps, since MemFS's own can deadlock with a CrashClone.
func (f forgetfulFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := f.Rename(from, to); err != nil {
		return nil, err
	}
	return f.OpenReadWrite(to, category)
}

func (f forgetfulFS) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.FS.OpenReadWrite(path, category, options...)
	return f.wrap(path, file, err)
}

type forgetfulFile struct {
	vfs.File
	drops func() bool
}

func (f forgetfulFile) SyncData() error { return f.Sync() }

func (f forgetfulFile) Sync() error {
	if f.drops() {
		return nil
	}
	return f.File.Sync()
}
