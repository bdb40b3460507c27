package engine

import (
	"context"
	"sync"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func init() {
	for _, key := range [][]types.Kind{{types.Int8}, {types.Int4, types.Int4}} {
		for mode := range lockModes {
			scope, suffix := "", ""
			if mode&transactionLock != 0 {
				scope = "xact_"
			}
			if mode&sharedLock != 0 {
				suffix = "_shared"
			}
			registerAdvisory("pg_advisory_"+scope+"lock"+suffix, key, types.Void, func(x *execution, key lockKey) (bool, error) {
				return x.lock(lockRequest{key, mode}, true)
			})
			registerAdvisory("pg_try_advisory_"+scope+"lock"+suffix, key, types.Bool, func(x *execution, key lockKey) (bool, error) {
				return x.lock(lockRequest{key, mode}, false)
			})
			if scope == "" {
				registerAdvisory("pg_advisory_unlock"+suffix, key, types.Bool, func(x *execution, key lockKey) (bool, error) {
					return x.unlockOnce(lockRequest{key, mode}), nil
				})
			}
		}
	}
	registerAdvisory("pg_advisory_unlock_all", nil, types.Void, func(x *execution, _ lockKey) (bool, error) {
		x.unlockAll(0)
		return true, nil
	})
}

func registerAdvisory(name string, args []types.Kind, result types.Kind, call func(*execution, lockKey) (bool, error)) {
	registerEffect(name, args, result, func(x *execution, args []*types.Vector, row int32) (bool, error) {
		key := lockKey{pair: len(args) == 2}
		for _, arg := range args {
			key.value = key.value<<32 + arg.Words[row]
		}
		return call(x, key)
	})
}

var errLockTimeout = sqlerr.New(sqlerr.LockNotAvailable, "canceling statement due to lock timeout")

func (x *execution) lock(r lockRequest, wait bool) (bool, error) {
	ctx := x.ctx
	if x.lockTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, x.lockTimeout, errLockTimeout)
		defer cancel()
	}
	taken, err := x.engine.advisory.acquire(ctx, x.Session, r, wait)
	if err != nil {
		return false, sqlerr.From(err)
	}
	if s := x.Session; taken && r.mode&transactionLock != 0 {
		if s.joinImplicit(); s.transaction != nil {
			release := sync.OnceFunc(func() { s.unlock(r, 1) })
			s.onRollback(release)
			s.onEnd(release)
		}
	}
	return taken, nil
}

func (x *execution) unlockOnce(r lockRequest) bool {
	held := x.unlock(r, 1)
	if !held {
		x.notify(Warning, sqlerr.New(sqlerr.Warning, "this session does not hold that advisory lock"))
	}
	return held
}
