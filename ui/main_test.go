package ui_test

import (
	"testing"

	"headroom/testdata/harness"
)

func TestMain(m *testing.M) {
	harness.WidenParallel()
	m.Run()
}
