package streams

import (
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestMain(m *testing.M) { Main(m) }
