package main

// How the benchmark drives an operator. See ../harness.ts.

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

// tally prints a line once every owner has had a pass.
type tally struct {
	owners int
	lock   sync.Mutex
	seen   map[string]bool
}

func (t *tally) passed(name string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.seen[name] {
		return
	}
	t.seen[name] = true
	if len(t.seen) == t.owners {
		fmt.Println("synced")
	}
}

func (t *tally) reset() {
	t.lock.Lock()
	defer t.lock.Unlock()
	clear(t.seen)
}

// resyncs yields every cached owner at each SIGUSR2.
func resyncs(ctx context.Context, cache client.Reader, tally *tally) <-chan event.GenericEvent {
	signals, owners := make(chan os.Signal, 1), make(chan event.GenericEvent)
	signal.Notify(signals, syscall.SIGUSR2)
	go func() {
		for range signals {
			tally.reset()
			var list MysqlClusterList
			must(cache.List(ctx, &list, client.UnsafeDisableDeepCopy))
			for i := range list.Items {
				owners <- event.GenericEvent{Object: &list.Items[i]}
			}
		}
	}()
	return owners
}

func untilInputCloses() context.Context {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return ctx
}
