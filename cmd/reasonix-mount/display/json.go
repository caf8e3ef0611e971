package display

import (
	"encoding/json"
	"reflect"
)

// JSON prints value for a program. An empty list is [], never null.
func (p *Printer) JSON(value any) error {
	filled := reflect.New(reflect.TypeOf(value)).Elem()
	filled.Set(reflect.ValueOf(value))
	fillLists(filled)
	encoder := json.NewEncoder(p)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(filled.Interface())
}

func fillLists(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fillLists(v.Field(i))
		}
	case v.Kind() != reflect.Slice || !v.CanSet():
	case v.IsNil():
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	default:
		for i := range v.Len() {
			fillLists(v.Index(i))
		}
	}
}
