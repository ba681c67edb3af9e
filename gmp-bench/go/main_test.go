package main

import (
	"os"
	"regexp"
	"testing"
)

func TestEveryRuntimeRowOfTheCatalogueRunsOrIsMarkedUnsupported(t *testing.T) {
	catalogue, err := os.ReadFile("../catalogue.toml")
	if err != nil {
		t.Fatal(err)
	}
	runtimeRow := regexp.MustCompile(`\[\[rows]]\nname = "(.+)"\nsuite = "runtime"`)
	rows := runtimeRow.FindAllStringSubmatch(string(catalogue), -1)
	if len(rows) != len(workloads) {
		t.Errorf("the catalogue has %d runtime rows, and Go has %d", len(rows), len(workloads))
	}
	for _, row := range rows {
		run, known := workloads[row[1]]
		if !known {
			t.Errorf("%s has no workload", row[1])
		} else if run != nil && len(run(10)) == 0 {
			t.Errorf("%s reported no metrics", row[1])
		}
	}
}
