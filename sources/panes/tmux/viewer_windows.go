package tmux

import (
	"errors"
	"time"
)

func readInputTime(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }
