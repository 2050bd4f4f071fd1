package flow

import (
	"headroom/data/definition/internal/expr"
	"headroom/data/definition/internal/syntax"
)

// Origin returns the one place where the number that a variable holds at a
// node is written, following plain assignments and parameters. It may be nil.
func (f *Frame) Origin(name string, at *Node) *syntax.Entry {
	for f.evaluation.Spend(1) {
		writers := f.lastWriters(name, at, func(edge) bool { return true })
		if len(writers) != 1 {
			return nil
		}
		at = writers[0]
		written, value := at.written, at.Expr
		if at.Kind == Param && f.site.named != nil {
			written, value = f.At.Source.Entry("args", name), f.site.named.Field(name)
			f, at = f.Caller, f.At
		}
		switch {
		case written == nil || value == nil:
			return nil
		case written.Value.Is(syntax.Number):
			return written
		case value.Op != expr.Variable:
			return nil
		}
		name = value.Name
	}
	return nil
}
