package data

import (
	"runtime"
	"sync"
	"weak"

	"headroom/data/definition"
)

// parsed finds the definition of a source for as long as anything else holds it.
// Each check of a launch reads the deployed source again, which the board has parsed already.
var parsed sync.Map

type namedSource struct{ name, text string }

func parseOnce(source namedSource) (*definition.Definition, error) {
	held, _ := parsed.Load(source)
	pointer, _ := held.(weak.Pointer[definition.Definition])
	if d := pointer.Value(); d != nil {
		return d, nil
	}
	d, err := definition.Parse(source.name, []byte(source.text))
	if err != nil {
		return nil, err
	}
	pointer = weak.Make(d)
	parsed.Store(source, pointer)
	runtime.AddCleanup(d, func(source namedSource) { parsed.CompareAndDelete(source, pointer) }, source)
	return d, nil
}
