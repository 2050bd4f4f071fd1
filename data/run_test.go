package data_test

import (
	"reflect"
	"testing"
	"time"

	"headroom/data"
	"headroom/testdata/fixture"
)

func TestARunKeepsEachFieldOfItsExecution(t *testing.T) {
	for i := range reflect.TypeFor[data.Execution]().NumField() {
		var e data.Execution
		switch field := reflect.ValueOf(&e).Elem().Field(i); field.Kind() {
		case reflect.String:
			field.SetString("set")
		case reflect.Bool:
			field.SetBool(true)
		default:
			field.Set(reflect.ValueOf(time.Unix(1, 0)))
		}
		fixture.Equal(t, reflect.TypeOf(e).Field(i).Name, data.NewRun(e).Execution(), e)
	}
}

func TestChangingACloneLeavesTheRunAlone(t *testing.T) {
	run := data.NewRun(data.Execution{ID: "a", State: data.StateActive})
	run.Clone().SetExecution(&data.Execution{ID: "b", State: data.StateFailed})
	fixture.Equal(t, "the execution", run.Execution(), data.Execution{ID: "a", State: data.StateActive})
}
