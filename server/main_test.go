package server_test

import (
	"testing"

	"clark/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
