package proc

import (
	"errors"
	"reflect"
	"testing"

	"agentsview/report"
)

const (
	parentPID = iota + 1
	readablePID
	exitedPID
	inaccessiblePID
	grandchildPID
)

type fakeChildrenSystem struct {
	System
	listErr error
}

func (s fakeChildrenSystem) List() ([]Process, error) {
	return []Process{
		{PID: readablePID, Parent: parentPID},
		{PID: exitedPID, Parent: parentPID},
		{PID: inaccessiblePID, Parent: parentPID},
		{PID: grandchildPID, Parent: readablePID},
	}, s.listErr
}

func (fakeChildrenSystem) Environ(pid int) ([]string, error) {
	switch pid {
	case exitedPID:
		return nil, ErrExited
	case inaccessiblePID:
		return nil, report.Unsupported
	}
	return []string{"OTHER=x", "SESSION=a=b"}, nil
}

func TestListChildrenReadsRequestedVariables(t *testing.T) {
	expected := []Child{
		{PID: readablePID, Parent: parentPID, Values: []string{"", "a=b"}},
		{PID: inaccessiblePID, Parent: parentPID, Values: []string{"", ""}, EnvironErr: report.Unsupported},
	}
	for _, listErr := range []error{nil, report.Unavailable} {
		children, err := NewTable(fakeChildrenSystem{listErr: listErr}).ListChildren(parentPID, "UNSET", "SESSION")
		if !errors.Is(err, listErr) || !reflect.DeepEqual(children, expected) {
			t.Errorf("got %+v, %v; expected %+v, %v", children, err, expected, listErr)
		}
	}
}

func TestListChildrenWithoutVariablesReadsNoEnvironment(t *testing.T) {
	expected := []Child{
		{PID: readablePID, Parent: parentPID},
		{PID: exitedPID, Parent: parentPID},
		{PID: inaccessiblePID, Parent: parentPID},
	}
	children, err := NewTable(fakeChildrenSystem{}).ListChildren(parentPID)
	if err != nil || !reflect.DeepEqual(children, expected) {
		t.Errorf("got %+v, %v; expected %+v", children, err, expected)
	}
}
