// Package status ties an exit status to an error.
package status

import "fmt"

// The exit statuses. CannotTell belongs to the monitoring-plugin convention of
// alerts --check, in which 1 and 2 are verdicts.
const (
	Failed     = 1
	WrongUsage = 2
	Incomplete = 3
	CannotTell = 3
)

// Exit ends a command with a status, and with a message unless Err is nil.
type Exit struct {
	Code int
	Err  error
}

func (e Exit) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Err.Error()
}

// Usage marks an error as wrong usage. It passes nil through.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return Exit{Code: WrongUsage, Err: err}
}

// Usagef words wrong usage.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }
