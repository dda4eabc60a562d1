package service

import (
	"context"
	"maps"
	"reflect"
)

// HasChanged polls the service of a completed poll again, and reports whether its state differs or is unknown.
func (p *Poll) HasChanged(ctx context.Context) bool {
	next := StartPoll(ctx, p.Registration)
	next.Wait(p.knownDirectories)
	next.Close()
	return next.Err != nil || !maps.EqualFunc(p.States, next.States, func(before, after *LiveState) bool {
		after.IsListed = before.IsListed
		return reflect.DeepEqual(before, after)
	})
}
