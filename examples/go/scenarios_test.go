package workers_test

import (
	"testing"

	"kube-settle/settle/settletest"
)

func TestScenarios(t *testing.T) {
	settletest.Run(t, ".")
}
